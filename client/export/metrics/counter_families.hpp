// The counts of cores, users and cgroups.
//
// Nothing is remembered between scrapes. Each family names its `limit` largest totals, and "other" is the sum
// of the rest. That is the least sum left by any choice of `limit` rows, and the daemon's rows only grow and
// are never dropped, so it cannot fall: not when two rows change places, nor when the exporter restarts.
// Ranking every family by CPU time would lose this for all other events.
#pragma once

#include "export/metrics/event_metrics.hpp"
#include "export/metrics/exposition.hpp"
#include "querying/session/table.hpp"

namespace cpc::client {

/// `cores` are the totals by core. They also tell what is unattributed.
void write_core_families(Exposition& page, const std::vector<EventMetric>& events, const Table& cores);

/// `owners` are the totals by user and cgroup.
void write_owner_families(Exposition& page, const std::vector<EventMetric>& events, const Table& owners,
                          std::size_t limit);

}  // namespace cpc::client
