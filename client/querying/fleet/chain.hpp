#pragma once

#include <set>

#include "querying/fleet/clickhouse.hpp"

namespace cpc::client {

/// The batches to ignore, because other batches cover the same rollups. The remaining ones form one chain for
/// each run, back from its latest rollup; shipper.hpp says why such a chain always exists.
std::set<std::uint64_t> superseded_batches(ClickHouse& server);

}  // namespace cpc::client
