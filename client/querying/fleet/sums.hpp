#pragma once

#include "querying/fleet/fleet.hpp"

namespace cpc::client {

/// Has ClickHouse sum the work of `period`, and gives the table its rows and unattributed work. The table
/// must have its events. Throws Error.
void read_sums(Fleet& fleet, const Query& query, const Span& period, Table& table);

}  // namespace cpc::client
