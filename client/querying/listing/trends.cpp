#include "querying/listing/trends.hpp"

#include <algorithm>
#include <map>

#include "output/printable.hpp"
#include "output/readable.hpp"
#include "output/sparkline.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t most_lines = 10;
constexpr std::int64_t most_marks = 48;
constexpr std::size_t label_width = 22;

struct Trend {
    std::string label;
    Count total_ns = 0;
    std::vector<std::optional<double>> marks;
};

std::string label_of(const Answer& answer, std::size_t row, cpcq_grouping by) {
    const auto number = [&](cpcq_field field) { return answer.integer(row, field); };
    const auto text = [&](cpcq_field field) { return std::string(answer.text(row, field).value_or("")); };
    if (number(CPCQ_ROW_OTHER) == 1) {
        return "(other)";
    }
    switch (by) {
        case CPCQ_BY_THREAD:
        case CPCQ_BY_PROCESS: {
            const auto id = number(by == CPCQ_BY_THREAD ? CPCQ_ROW_TID : CPCQ_ROW_PID);
            return (id ? std::to_string(*id) + " " : "") + text(CPCQ_ROW_NAME);
        }
        case CPCQ_BY_CORE:
            return "CPU " + std::to_string(number(CPCQ_ROW_CPU).value_or(0));
        case CPCQ_BY_USER:
            return user_name(number(CPCQ_ROW_UID).value_or(0));
        default:
            return text(by == CPCQ_BY_CGROUP    ? CPCQ_ROW_CGROUP
                        : by == CPCQ_BY_COMMAND ? CPCQ_ROW_NAME
                                                : CPCQ_ROW_KIND);
    }
}

}  // namespace

std::vector<std::string> trends_of(const Answer& answer, const Listing& listing, std::int64_t step_ns) {
    const auto step_of = [&](std::size_t row) {
        return answer.integer(row, CPCQ_ROW_STEP_START_NS).value_or(0) / step_ns;
    };
    std::int64_t first = INT64_MAX;
    std::int64_t last = INT64_MIN;
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        first = std::min(first, step_of(row));
        last = std::max(last, step_of(row));
    }
    if (first >= last) {
        return {};
    }
    const std::int64_t steps_per_mark = (last - first) / most_marks + 1;
    const auto mark_at = [&](std::int64_t step) {
        return static_cast<std::size_t>((step - first) / steps_per_mark);
    };

    // A key without a row gained nothing, unless nothing was recorded then.
    std::vector<std::optional<double>> nothing(mark_at(last) + 1, 0.0);
    for (const Value& gap : answer.info()["gaps"].members()) {
        for (std::size_t mark = 0; mark < nothing.size(); ++mark) {
            const std::int64_t start = (first + static_cast<std::int64_t>(mark) * steps_per_mark) * step_ns;
            if (gap["start_ns"].integer() <= start &&
                start + steps_per_mark * step_ns <= gap["end_ns"].integer()) {
                nothing[mark].reset();
            }
        }
    }
    std::map<std::string, Trend> by_key;
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        const std::string label = label_of(answer, row, listing.by);
        const auto id =
            answer.integer(row, listing.by == CPCQ_BY_THREAD ? CPCQ_ROW_THREAD_ID : CPCQ_ROW_PROCESS_ID);
        Trend& trend =
            by_key.try_emplace(id ? std::to_string(*id) : label, Trend{label, 0, nothing}).first->second;
        const Count time_ns = answer.count(row, CPCQ_CPU_TIME).value;
        trend.total_ns += time_ns;
        auto& mark = trend.marks[mark_at(step_of(row))];
        mark = mark.value_or(0) + static_cast<double>(time_ns);
    }
    std::vector<Trend> trends;
    for (auto& [key, trend] : by_key) {
        trends.push_back(std::move(trend));
    }
    std::stable_sort(trends.begin(), trends.end(),
                     [](const Trend& a, const Trend& b) { return a.total_ns > b.total_ns; });
    trends.resize(std::min({trends.size(), most_lines, listing.limit}));

    std::vector<std::string> lines = {"CPU time from " + readable_time(first * step_ns) + ", " +
                                      readable_duration(Count(steps_per_mark) * step_ns) +
                                      " a mark, each line to its own scale:"};
    for (const Trend& trend : trends) {
        lines.push_back(fitted(trend.label, label_width) + " " + sparkline(trend.marks) + " " +
                        readable_duration(trend.total_ns));
    }
    return lines;
}

}  // namespace cpc::client
