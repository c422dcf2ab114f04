#pragma once

#include "store/coverage.hpp"

namespace cpc {

/// Of the last rollup that was stored, even if it has been deleted. 0 before the first.
std::int64_t last_rollup_id(Database& database);

// Call these inside a transaction. They throw Error.

/// Stores the interval, without its checkpoint, as the newest rollup.
void write_rollup(Database& database, const StoreOptions& options, const Interval& interval);

/// Stores a sum of rollups under the header's id, times and tier. `node` is the setting node-cgroup.
void write_merged(Database& database, const Rollup& header, const Interval& sum, const Layout& layout,
                  std::string_view node);

}  // namespace cpc
