// Slurm's two fair-share algorithms. Every vector here is by account.
#pragma once

#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

enum class Algorithm { classic, fair_tree };

/// What usage of this age still counts for.
double decay_weight(Duration age, Duration half_life);

/// Each account's own amount plus those of all below it.
template <class T>
std::vector<T> with_descendants(const Shares& shares, std::vector<T> own) {
    for (std::size_t account = shares.accounts().size(); account-- > 0;) {
        if (const auto parent = shares.accounts()[account].parent) {
            own[*parent] += own[account];
        }
    }
    return own;
}

/// `used` is each account's fraction of all usage, its descendants' included. Fair Tree ranks only the
/// leaves.
std::vector<std::optional<double>> factors_of(const Shares& shares, const std::vector<double>& used,
                                              Algorithm algorithm);

}  // namespace cpc::client
