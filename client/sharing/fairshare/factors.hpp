// Slurm's two fair-share algorithms. Every vector here is by account.
#pragma once

#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

enum class Algorithm { classic, fair_tree };

/// `used` is each account's fraction of all usage, its descendants' included. Fair Tree ranks only the
/// leaves.
std::vector<std::optional<double>> factors_of(const Shares& shares, const std::vector<double>& used,
                                              Algorithm algorithm);

/// The factors of `parties` that have one share each. Fair Tree needs the usage of all of them.
std::vector<std::optional<double>> equal_factors(std::size_t parties, const std::vector<double>& used,
                                                 Algorithm algorithm);

}  // namespace cpc::client
