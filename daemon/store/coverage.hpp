#pragma once

#include <cstdint>
#include <vector>

#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cpc {

struct Rollup {
    std::int64_t id = 0;
    std::int64_t boot = 0;
    std::int64_t layout = 0;
    Span span;
    Duration elapsed{};
    Count cpu_ns = 0;
    Marks marks;  ///< of all cores together
};

/// The rollups that end in the period, in the order in which they happened.
std::vector<Rollup> read_rollups(Database& database, const HistoryPeriod& period);

/// Sets the answer's period, elapsed, resolution and gaps, and notes a step of the wall clock.
void describe_coverage(Database& database, const HistoryPeriod& period, const std::vector<Rollup>& rollups,
                       Answer& answer);

/// The step in which a rollup that ends at `end` counts.
Span step_of(WallTime end, Duration step);

}  // namespace cpc
