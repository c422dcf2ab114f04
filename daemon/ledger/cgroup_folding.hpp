#pragma once

#include <span>

#include "ledger/interval.hpp"

namespace cpc {

/// The room that a row with this path takes, in ordinary rows.
inline std::size_t path_weight(std::size_t bytes) {
    return 1 + bytes / 128;
}

/// Moves the entries of short-lived cgroups that get no place into "(other)" below their nearest ancestor
/// that does. With no `lifetimes`, every cgroup counts as short-lived.
void fold_cgroups(std::span<Usage* const> entries, const FoldLimits& limits, Lifetimes* lifetimes);

}  // namespace cpc
