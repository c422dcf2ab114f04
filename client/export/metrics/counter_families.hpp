// The counts of cores, users and cgroups.
//
// Nothing is remembered between scrapes. Each family names `limit` totals, and "other" is the sum of the
// rest. The live ones come first, by size. That leaves the least sum of any choice among them, and they only
// grow, so "other" cannot fall: not when two change places, nor when the exporter restarts. Ranking every
// family by CPU time would lose this for all other events. Removed cgroups follow, the latest first, so one
// that has lost its place never gets it back.
#pragma once

#include "export/metrics/event_metrics.hpp"
#include "export/metrics/exposition.hpp"
#include "querying/session/table.hpp"

namespace cpc::client {

/// `cores` are the totals by core. They also tell what is unattributed.
void write_core_families(Exposition& page, const std::vector<EventMetric>& events, const Table& cores);

/// `owners` are the totals by user, cgroup, namespace, pod, container and unit.
void write_owner_families(Exposition& page, const std::vector<EventMetric>& events, const Table& owners,
                          std::size_t limit);

/// The labels of a row by cgroup, namespace, pod, container and unit. Empty for work that goes to "other".
std::string cgroup_labels(const Table& owners, std::size_t row);

}  // namespace cpc::client
