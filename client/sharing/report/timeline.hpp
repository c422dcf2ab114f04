#pragma once

#include "sharing/report/reading.hpp"

namespace cpc::client {

/// Charges over time, for a chart.
struct Timeline {
    /// The usual length of a step. A local day may be an hour longer or shorter.
    Duration step{};
    std::vector<Span> spans;
    /// The largest lines by their own charges.
    std::vector<Line> lines;
    /// For each span: the charges of those lines, and last those of all the rest.
    std::vector<std::vector<Count>> charges;
};

/// `query` and `shares` are those with which `lines` were read. Without `step`, or in place of one that is
/// finer than the stored rollups, a round one is chosen. Throws Error if the step is too short to draw.
Timeline read_timeline(HistorySource& source, Query query, const Shares* shares, const ReportScope& scope,
                       const Lines& lines, std::optional<Duration> step);

}  // namespace cpc::client
