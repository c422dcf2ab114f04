// The lines of a report for what charges leave out: the time of interrupts, and time that a hypervisor stole.
#pragma once

#include "querying/history_source.hpp"
#include "sharing/report/line.hpp"

namespace cpc::client {

/// A line for each cause and step that has any. `query` is the report's, and has no filter. Only sums over
/// the whole period go into the value of that time, so the total is the same whatever the keys and steps.
std::vector<Line> withheld_lines(HistorySource& source, const Query& query, const EventStatus& unit);

}  // namespace cpc::client
