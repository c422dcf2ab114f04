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
    // As the table's columns describe them.
    int tier = 0;
    Duration age{};
    std::int64_t first_id = 0;
    Duration gap_time{};
    bool stepped = false;
    bool folded = false;
    std::size_t weight = 0;
};

/// The rollups that the end of a query, after WHERE and with one parameter, picks.
std::vector<Rollup> find_rollups(Database& database, const std::string& clause, std::int64_t parameter);

/// Appends the gaps that are listed within a merged rollup.
void read_gaps(Database& database, const Rollup& rollup, std::vector<Span>& gaps);

/// The rollups that end in the period, in the order in which they happened.
std::vector<Rollup> read_rollups(Database& database, const HistoryPeriod& period);

/// Sets the answer's period, elapsed, resolution and gaps, and notes a step of the wall clock.
void describe_coverage(Database& database, const HistoryPeriod& period, const std::vector<Rollup>& rollups,
                       Answer& answer);

/// The step in which a rollup that ends at `end` counts.
Span step_of(WallTime end, Duration step);

}  // namespace cpc
