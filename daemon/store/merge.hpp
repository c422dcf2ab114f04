#pragma once

#include <span>

#include "store/coverage.hpp"

namespace cpc {

/// Replaces neighbouring rollups of one layout, or a single one, by their sum in that tier. It takes the
/// last one's id. Call it inside a transaction.
void merge_rollups(Database& database, std::span<const Rollup> rollups, int tier, FoldLimits limits);

void delete_rollup(Database& database, const Rollup& rollup);

}  // namespace cpc
