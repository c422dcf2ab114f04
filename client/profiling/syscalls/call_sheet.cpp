#include "profiling/syscalls/call_sheet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/readable.hpp"
#include "output/sparkline.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

Count bucket_start_ns(std::size_t bucket) {
    return bucket == 0 ? 0 : Count{1} << bucket;
}

/// The histogram buckets from the lowest that any of the calls uses to the highest.
std::vector<std::size_t> used_buckets(std::span<const CallStats> by_call) {
    std::size_t first = CPC_BUCKETS;
    std::size_t end = 0;
    for (const CallStats& stats : by_call) {
        for (std::size_t bucket = 0; bucket < CPC_BUCKETS; ++bucket) {
            if (stats.buckets[bucket] != 0) {
                first = std::min(first, bucket);
                end = std::max(end, bucket + 1);
            }
        }
    }
    std::vector<std::size_t> buckets;
    for (std::size_t bucket = first; bucket < end; ++bucket) {
        buckets.push_back(bucket);
    }
    return buckets;
}

Cell small_histogram(const CallStats& stats, const std::vector<std::size_t>& buckets) {
    std::vector<std::optional<double>> heights;
    heights.reserve(buckets.size());
    for (const std::size_t bucket : buckets) {
        const auto calls = static_cast<double>(stats.buckets[bucket]);
        heights.push_back(calls != 0 ? std::optional(calls) : std::nullopt);
    }
    return {sparkline(heights)};
}

}  // namespace

Sheet summary_of(const Trace& trace, Duration elapsed, std::vector<std::string> notes) {
    notes.insert(notes.end(), trace.notes.begin(), trace.notes.end());
    Sheet sheet = {.notes = notes};
    sheet.heading = {
        fmt::format("{} calls in {}. Measuring added about {} to each, or {} in all.", trace.calls,
                    readable_duration(elapsed.count()), readable_duration(trace.cost_ns),
                    readable_duration(trace.cost_ns * trace.calls)),
        ""};
    sheet.members = [=, &trace](JsonWriter& json) {
        json.key("elapsed_ns").integer(elapsed.count()).key("calls").count(trace.calls);
        json.key("cost_ns").count(trace.cost_ns).key("notes").strings(notes);
    };
    return sheet;
}

void add_call_rows(Sheet& sheet, const Trace& trace) {
    using In = const CallStats&;
    const auto column = [&](const std::string& key, const std::string& heading, Style style,
                            const std::function<Cell(In)>& cell, const char* group = "") {
        sheet.columns.push_back(
            {key, heading, style, [=, &trace](std::size_t row) { return cell(trace.by_call[row]); }, group});
    };
    const auto if_returned = [](In row, Count value) { return row.returned != 0 ? Cell{value} : Cell{}; };
    sheet.rows = trace.by_call.size();
    column("call", "CALL", Style::text, [](In row) { return Cell{call_name(row.slot)}; });
    column("calls", "CALLS", Style::number, [](In row) { return Cell{row.calls}; });
    column("returned", "", Style::number, [](In row) { return Cell{row.returned}; });
    column("errors", "ERRORS", Style::number, [](In row) { return Cell{row.errors}; });
    column("total_ns", "TOTAL", Style::duration, [=](In row) { return if_returned(row, row.total_ns); });
    column("mean_ns", "MEAN", Style::duration,
           [=](In row) { return if_returned(row, row.total_ns / std::max<Count>(row.returned, 1)); });

    const std::vector<std::size_t> buckets = used_buckets(trace.by_call);
    if (buckets.empty()) {
        return;
    }
    column("",
           readable_duration(bucket_start_ns(buckets.front())) + " TO " +
               readable_duration(bucket_start_ns(buckets.back() + 1)),
           Style::text, [=](In row) { return small_histogram(row, buckets); });
    for (const std::size_t bucket : buckets) {
        column(
            to_decimal(bucket_start_ns(bucket)), "", Style::number,
            [=](In row) { return Cell{row.buckets[bucket]}; }, "histogram");
    }
}

std::vector<std::string> histogram_lines(const CallStats& stats) {
    constexpr unsigned widest_bar = 40;
    const Count most = std::ranges::max(stats.buckets);
    std::vector<std::string> lines = {call_name(stats.slot) + ":"};
    for (const std::size_t bucket : used_buckets({&stats, 1})) {
        const Count calls = stats.buckets[bucket];
        const std::string end =
            bucket + 1 < CPC_BUCKETS ? readable_duration(bucket_start_ns(bucket + 1)) : "any";
        const std::string bar(static_cast<std::size_t>((calls * widest_bar + most - 1) / most), '#');
        lines.push_back(fmt::format("{:>10} to {:7}{:12}  {}", readable_duration(bucket_start_ns(bucket)),
                                    end, calls, bar));
    }
    return lines;
}

}  // namespace cpc::client
