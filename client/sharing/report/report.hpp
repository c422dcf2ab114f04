// A report's numbers, in no format yet. Raw counts, charges and costs are exact sums. Only `used` and
// `factor` decay.
#pragma once

#include <memory>

#include "sharing/fairshare/factors.hpp"
#include "sharing/fairshare/price.hpp"
#include "sharing/report/spreading.hpp"
#include "sharing/report/timeline.hpp"

namespace cpc::client {

struct ReportRequest {
    /// The keys, filters, limit, period and half-life.
    Query query;
    std::optional<std::string> unit;
    /// If set, the parties are its accounts.
    std::shared_ptr<const Shares> shares;
    Algorithm algorithm = Algorithm::classic;
    /// Whether tables and pages set each party against its share. JSON and CSV always do.
    bool compares = false;
    Spread spread;
    /// If set, only this party is shown; see Choice. Its figures are those that it has in the whole report.
    std::optional<std::string> only;
    std::optional<Price> price;
    std::string price_text;
    /// Whether to read what only a page shows. The query's step is then that of the page's chart.
    bool for_page = false;
};

struct Report {
    ReportRequest request;
    ReportScope scope;
    /// Step by step.
    Lines lines;
    Line total = {Line::Kind::total};
    /// Sentences that a reader of the numbers should know.
    std::vector<std::string> notes;

    /// For a page: the parties with the most `charged` and the most `used`, if any has some.
    std::optional<Line> largest, largest_lately;
    std::optional<Timeline> timeline;
    /// The largest users, cgroups and commands, by the name of the key.
    std::vector<std::pair<std::string, Lines>> consumers;

    /// The depth of the highest accounts that are shown.
    std::size_t top_depth() const { return lines.empty() ? 0 : lines.front().depth(); }
};

/// Throws Error if the reader sees too little for what is asked.
Report make_report(HistorySource& source, ReportRequest request);

}  // namespace cpc::client
