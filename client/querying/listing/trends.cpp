#include "querying/listing/trends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "output/printable.hpp"
#include "output/readable.hpp"
#include "output/sparkline.hpp"
#include "querying/listing/step_axis.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t most_trends = 10;
constexpr std::int64_t most_marks = 48;
constexpr std::size_t name_width = 22;

/// One key's CPU time in each step in which it has a row.
struct Trend {
    std::string name;
    Count total_ns = 0;
    std::map<std::int64_t, Count> by_step;
};

}  // namespace

std::vector<std::string> trends_of(const Table& table, Duration step, std::optional<std::size_t> limit) {
    const StepAxis axis(steps_in(table), step);
    const auto step_at = [&](std::size_t row) { return axis.number_at(table.head(row).step.value().end); };
    const std::int64_t last = table.rows() != 0 ? step_at(table.rows() - 1) : 0;
    if (last == 0) {
        return {};
    }
    const std::int64_t steps_per_mark = last / most_marks + 1;
    const auto mark_at = [&](std::int64_t index) { return static_cast<std::size_t>(index / steps_per_mark); };

    // A key without a row gained nothing, unless nothing was recorded then.
    std::vector<std::optional<double>> nothing(mark_at(last) + 1, 0.0);
    for (const Span& gap : table.gaps) {
        for (std::size_t mark = 0; mark < nothing.size(); ++mark) {
            const std::int64_t first = static_cast<std::int64_t>(mark) * steps_per_mark;
            if (gap.start <= axis.span_of(first).start &&
                axis.span_of(first + steps_per_mark - 1).end <= gap.end) {
                nothing[mark].reset();
            }
        }
    }

    std::set<std::int64_t> limited_steps;
    std::map<std::string, Trend> by_key;
    for (std::size_t row = 0; row < table.rows(); ++row) {
        if (table.head(row).kind == Row::Kind::rest) {
            limited_steps.insert(step_at(row));
            continue;
        }
        std::string name;
        std::string identity = std::to_string(table.unique_id(row).value_or(-1));
        for (const std::string& key : table.keys) {
            name += (name.empty() ? "" : ", ") + table.key_name(row, key);
            identity += '\0' + table.key_text(row, key).value_or("");
        }
        Trend& trend = by_key.try_emplace(identity, Trend{name}).first->second;
        trend.total_ns += table.count(row, cpu_time_column).value;
        trend.by_step[step_at(row)] += table.count(row, cpu_time_column).value;
    }
    std::vector<const Trend*> trends;
    for (const auto& [identity, trend] : by_key) {
        trends.push_back(&trend);
    }
    std::ranges::stable_sort(trends, std::greater(), &Trend::total_ns);
    trends.resize(std::min({trends.size(), most_trends, limit.value_or(most_trends)}));

    std::vector<std::string> lines = {
        fmt::format("CPU time from {}, {} a mark, each line to its own scale:",
                    readable_time(axis.span_of(0).start.time_since_epoch().count()),
                    readable_duration(Count(steps_per_mark) * step.count()))};
    for (const Trend* trend : trends) {
        std::vector<std::optional<double>> marks = nothing;
        for (const auto& [index, time_ns] : trend->by_step) {
            marks[mark_at(index)] = marks[mark_at(index)].value_or(0) + static_cast<double>(time_ns);
        }
        // Where a limit cut the step's rows, a key without a row may be in the rest.
        bool whole = true;
        for (const std::int64_t index : limited_steps) {
            if (!trend->by_step.contains(index)) {
                marks[mark_at(index)].reset();
                whole = false;
            }
        }
        lines.push_back(fmt::format("{} {} {}{}", fitted(trend->name, name_width), sparkline(marks),
                                    readable_duration(trend->total_ns), whole ? "" : " or more"));
    }
    return lines;
}

}  // namespace cpc::client
