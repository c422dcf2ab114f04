#pragma once

#include <span>

#include "store/coverage.hpp"

namespace cpc {

/// Replaces consecutive rollups that share a layout with one rollup in `tier`: their sum, folded to `limits`.
/// The sum takes the id of the last rollup. Call this inside a transaction.
void merge_rollups(Database& database, std::span<const Rollup> rollups, int tier, FoldLimits limits);

/// Deletes the rollups from `first` to `last`, inclusive. Keeps the records of exited tasks.
void delete_rollups(Database& database, std::int64_t first, std::int64_t last);

}  // namespace cpc
