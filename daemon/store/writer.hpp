#pragma once

#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cpc {

/// Stores the interval in one transaction. Throws Error.
void write_rollup(Database& database, const StoreOptions& options, const Interval& interval);

}  // namespace cpc
