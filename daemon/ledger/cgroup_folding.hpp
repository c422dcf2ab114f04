#pragma once

#include <span>

#include "ledger/interval.hpp"

namespace cpc {

/// The room that a row with this path takes, in ordinary rows.
inline std::size_t path_weight(std::size_t bytes) {
    return 1 + bytes / 128;
}

/// Names that differ only in their numbers and hexadecimal ids are one family.
std::string family_name(std::string_view name);

/// Moves the entries of short-lived cgroups that get no place into "(other)" below their nearest ancestor
/// that does. With no `lifetimes`, every cgroup counts as short-lived. `node` is the setting node-cgroup.
void fold_cgroups(std::span<Usage* const> entries, const FoldLimits& limits, Lifetimes* lifetimes,
                  std::string_view node);

}  // namespace cpc
