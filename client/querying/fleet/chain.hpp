#pragma once

#include <set>

#include "querying/fleet/clickhouse.hpp"

namespace cpc::client {

/// The batches that do not count, because others stand for the same rollups. Those that are left form one
/// chain for each run, back from its latest rollup; shipper.hpp says why there always is one.
std::set<std::uint64_t> superseded_batches(ClickHouse& server);

}  // namespace cpc::client
