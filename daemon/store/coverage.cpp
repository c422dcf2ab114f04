#include "store/coverage.hpp"

#include <algorithm>

namespace cpc {
namespace {

bool clock_stepped(const Rollup& rollup) {
    // NTP may slew the wall clock by up to a tenth, though seldom by a thousandth.
    return std::chrono::abs(rollup.span.end - rollup.span.start - rollup.elapsed) >
           std::chrono::seconds(1) + rollup.elapsed / 1000;
}

/// Where the answer ends, given that its rollups end at `last`. What follows is a gap only as far as a
/// later rollup proves it: the rest is in that rollup, or in the one that the daemon is still counting.
WallTime end_of_period(Database& database, const HistoryPeriod& period, WallTime last) {
    if (!period.until) {
        return last;
    }
    const auto resumed =
        Statement(database, "SELECT start_ns FROM rollup WHERE end_ns > ? ORDER BY end_ns LIMIT 1")
            .with(*period.until)
            .first();
    return resumed ? std::max(last, std::min(*period.until, WallTime(Duration(*resumed)))) : last;
}

}  // namespace

std::vector<Rollup> read_rollups(Database& database, const HistoryPeriod& period) {
    Statement row(
        database,
        "SELECT id, boot, layout, start_ns, end_ns, elapsed_ns, cpu_ns, counted, missed FROM rollup "
        "WHERE end_ns > ? AND end_ns <= ? ORDER BY age_ns, id");
    row.with(period.since.value_or(WallTime::min()), period.until.value_or(WallTime::max()));
    std::vector<Rollup> rollups;
    while (row.next()) {
        rollups.push_back({row.integer(0), row.integer(1), row.integer(2), Span{row.time(3), row.time(4)},
                           Duration(row.integer(5)), row.count(6),
                           Marks{row.id<std::uint32_t>(7), row.id<std::uint32_t>(8)}});
    }
    return rollups;
}

void describe_coverage(Database& database, const HistoryPeriod& period, const std::vector<Rollup>& rollups,
                       Answer& answer) {
    if (rollups.empty()) {
        const WallTime end = period.until.value_or(std::chrono::system_clock::now());
        answer.period = {std::min(period.since.value_or(end), end), end};
        if (answer.period.start < end) {
            answer.gaps.push_back(answer.period);
        }
        answer.notes.emplace_back("No stored rollup ends in this period.");
        return;
    }
    std::vector<Span> spans;
    for (const Rollup& rollup : rollups) {
        const auto [start, end] = rollup.span;
        spans.push_back({start <= end ? start : end - rollup.elapsed, end});
        answer.elapsed += rollup.elapsed;
        answer.resolution = std::max(answer.resolution.value_or(Duration{}), rollup.elapsed);
    }
    std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return a.start < b.start; });

    answer.period.start = std::min(period.since.value_or(WallTime::max()), spans.front().start);
    WallTime covered = answer.period.start;
    for (const Span& span : spans) {
        if (span.start > covered) {
            answer.gaps.push_back({covered, span.start});
        }
        covered = std::max(covered, span.end);
    }
    answer.period.end = end_of_period(database, period, covered);
    if (answer.period.end > covered) {
        answer.gaps.push_back({covered, answer.period.end});
    }
    if (std::any_of(rollups.begin(), rollups.end(), clock_stepped)) {
        answer.notes.emplace_back(
            "The wall clock jumped in this period, so its length differs from the time that was counted.");
    }
}

Span step_of(WallTime end, Duration step) {
    const Duration past = end.time_since_epoch() % step;
    const WallTime start = end - (past > Duration{} ? past : past + step);
    return {start, start + step};
}

}  // namespace cpc
