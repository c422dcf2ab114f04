// What a report works out from history in steps.
#pragma once

#include "sharing/report/tally.hpp"

namespace cpc::client {

struct Decayed {
    /// By line: its own charges, each weighed by its age.
    std::vector<double> own;
    double total = 0;
    /// The longest stretch stored as one, among those that still weigh something.
    Duration resolution{};
};

Decayed read_decayed(UsageSource& source, const Tally& tally, const Period& recorded, Duration half_life);

/// Charges over time, for a chart.
struct Timeline {
    WallTime start;
    Duration step{};
    /// The largest lines by their own charges.
    std::vector<std::size_t> lines;
    /// For each step: the charges of those lines, and last those of all the rest.
    std::vector<std::vector<Count>> charges;
};

Timeline read_timeline(UsageSource& source, const Tally& tally, const Period& recorded);

}  // namespace cpc::client
