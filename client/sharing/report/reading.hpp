// How a report reads history.
#pragma once

#include <functional>

#include "sharing/report/line.hpp"
#include "sharing/report/scope.hpp"

namespace cpc::client {

/// The query that gives a report its work: in the scope's period, ranked by the unit. With `shares`, its keys
/// are those that tell the accounts apart.
Query report_query(Query asked, const ReportScope& scope, const Shares* shares);

/// Calls `take` with tables that cover the query's period, and with the end of each one's part. A period with
/// very many rows is read in parts, so that the daemon need not hold them all.
void read_in_parts(HistorySource& source, Query query,
                   const std::function<void(const Table&, WallTime end)>& take);

/// A set of lines for each step that has work, or one set for the whole period. A set has the accounts in
/// their order, or else the largest parties first, and then the lines of nobody's, with `withheld`. No amount
/// is summed up the tree. The scope gains the source's notes, and one for each entry of `shares` that matches
/// no work.
std::vector<Lines> read_lines(HistorySource& source, const Query& query, const Shares* shares,
                              const std::vector<Line>& withheld, ReportScope& scope);

}  // namespace cpc::client
