#include "sharing/report/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "querying/listing/step_axis.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

/// The shortest step that no rollup of this length can pass over, which would leave it empty.
Duration finest_step(Duration resolution) {
    // A rollup runs a little over its tick, and a local day may have 25 hours.
    const Duration nominal = resolution - resolution / 100;
    return nominal > 24h ? nominal - 1h : nominal;
}

/// The shortest step that fits the minutes, hours and days into which history is merged.
Duration round_step_from(Duration least) {
    constexpr Duration day = 24h;
    constexpr std::array<Duration, 17> steps = {1s, 5s, 10s, 30s, 1min, 2min,    5min,    10min,   30min,
                                                1h, 3h, 6h,  12h, day,  2 * day, 7 * day, 28 * day};
    const auto* found = std::lower_bound(steps.begin(), steps.end(), least);
    return found != steps.end() ? *found : (least / steps.back() + 1) * steps.back();
}

}  // namespace

Timeline read_timeline(HistorySource& source, Query query, const Shares* shares, const ReportScope& scope,
                       const Lines& lines, std::optional<Duration> step) {
    constexpr int usual_steps = 56;
    constexpr int most_steps = 400;
    constexpr std::size_t most_series = 7;
    const Span recorded = scope.recorded.value();
    const Duration finest = finest_step(scope.resolution.value());
    query.period.step =
        step >= finest ? *step
                       : round_step_from(std::max(step.value_or(recorded.length() / usual_steps), finest));
    if (recorded.length() / *query.period.step > most_steps) {
        throw Error("draw the chart", fmt::format("it would have more than {} steps", most_steps), 0,
                    "Give a longer --step or a shorter period.");
    }
    // A series that is not among a step's largest 200 is too thin to see there.
    query.limit = shares != nullptr ? std::nullopt : std::optional(200);
    query.half_life.reset();
    Timeline timeline = {*query.period.step};

    std::vector<const Line*> largest;
    for (const Line& line : lines) {
        if (line.own.value > 0 && line.omitted == 0 && !line.is_withheld()) {
            largest.push_back(&line);
        }
    }
    std::ranges::stable_sort(largest, std::greater(), [](const Line* line) { return line->own.value; });
    for (std::size_t series = 0; series < std::min(largest.size(), most_series); ++series) {
        timeline.lines.push_back(*largest[series]);
    }

    std::vector<Span> known;
    std::map<WallTime, std::vector<Count>> charges_by_end;
    read_in_parts(source, query, [&](const Table& table, WallTime /*end*/) {
        std::ranges::copy(steps_in(table), std::back_inserter(known));
        for (std::size_t row = 0; row < table.rows(); ++row) {
            const Line line = line_for(table, row, shares);
            const auto series = std::ranges::find_if(timeline.lines, [&](const Line& drawn) {
                return table.head(row).omitted == 0 && !identity_before(line, drawn) &&
                       !identity_before(drawn, line);
            });
            std::vector<Count>& charges = charges_by_end[table.head(row).step.value().end];
            charges.resize(timeline.lines.size() + 1);
            charges[series - timeline.lines.begin()] +=
                table.count(row, table.event_index(scope.unit.name), Part::charged).value;
        }
    });

    const StepAxis axis(std::move(known), timeline.step);
    const std::int64_t last = axis.number_at(recorded.end);
    for (std::int64_t number = std::min(last, axis.number_at(recorded.start + 1ns)); number <= last;
         ++number) {
        timeline.spans.push_back(axis.span_of(number));
        timeline.charges.push_back(std::move(charges_by_end[timeline.spans.back().end]));
        timeline.charges.back().resize(timeline.lines.size() + 1);
    }
    return timeline;
}

}  // namespace cpc::client
