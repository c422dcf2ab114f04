#pragma once

#include <span>

#include "store/coverage.hpp"

namespace cpc {

/// Replaces one or more consecutive rollups of one layout by their sum, folded to `limits`, in `tier`. The
/// sum takes the id of the last rollup. Call this inside a transaction.
void merge_rollups(Database& database, std::span<const Rollup> rollups, int tier, FoldLimits limits);

/// Deletes the rollups with ids from `first` to `last`, and their counts. Exit records stay.
void delete_rollups(Database& database, std::int64_t first, std::int64_t last);

}  // namespace cpc
