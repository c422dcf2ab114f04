#include "measuring/series_sheets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "output/formats.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

// A command begins as a copy of cpc. So a smaller peak is cpc's own, and a few faults depend on how that one
// run of cpc is laid out in memory.
constexpr double own_memory_bytes = 4 << 20;
constexpr double own_faults = 5;

Cell quantile_cell(const Series& series, std::size_t row, double fraction) {
    return {static_cast<Count>(std::round(quantile(series.samples[row], fraction))),
            std::ranges::count(series.estimated, series.measures[row].name) != 0};
}

/// Each row has a unit of its own, so a table's column holds text.
void add_quantile(Sheet& sheet, const Series& series, Column column, double fraction) {
    sheet.columns.push_back(
        {"", std::exchange(column.heading, ""), Style::count, [&series, fraction](std::size_t row) {
             return Cell{table_text(quantile_cell(series, row, fraction),
                                    style_of_measure(series.measures[row].name))};
         }});
    column.cell = [&series, fraction](std::size_t row) { return quantile_cell(series, row, fraction); };
    sheet.columns.push_back(std::move(column));
}

void add_median_and_spread(Sheet& sheet, const Series& series, const std::string& prefix,
                           const std::string& heading) {
    add_quantile(sheet, series, {prefix + "median", heading}, 0.5);
    sheet.columns.push_back({prefix + "spread", "%SPREAD", Style::percent, [&series](std::size_t row) {
                                 const std::vector<double>& samples = series.samples[row];
                                 const double range = quantile(samples, 0.75) - quantile(samples, 0.25);
                                 const double median = quantile(samples, 0.5);
                                 return range == 0 ? Cell{0.0} : median == 0 ? Cell{} : Cell{range / median};
                             }});
}

Sheet sheet_of_measures(const Series& series, std::vector<std::string> notes) {
    const auto text = [&series](std::string Measure::*field) {
        return [&series, field](std::size_t row) { return Cell{series.measures[row].*field}; };
    };
    if (!series.estimated.empty()) {
        notes.emplace_back("~ estimated: from the kernel's ticks, or from a counter that took turns");
    }
    return {.columns = {{"event", "EVENT", Style::text, text(&Measure::name)},
                        {"source", "", Style::text, text(&Measure::source)}},
            .rows = series.measures.size(),
            .marks = true,
            .notes = std::move(notes)};
}

/// With two digits that are not zero, or more.
std::string change_text(double ratio) {
    const double percent = 100 * (ratio - 1);
    if (percent == 0 || std::isinf(percent)) {
        return percent == 0 ? "0%" : "+inf";
    }
    const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(std::abs(percent)))), 0, 4);
    return fmt::format("{:+.{}f}%", percent, decimals);
}

std::string interval_text(const Ratio& ratio) {
    return change_text(ratio.low) + " to " + change_text(ratio.high);
}

std::string verdict_of(const Ratio& ratio) {
    return ratio.low > 1 ? "more" : ratio.high < 1 ? "less" : "no difference shown";
}

std::string summary_sentence(const Comparison& comparison) {
    const Ratio& ratio = comparison.ratios.front();
    const std::string& name = comparison.a.measures.front().name;
    const std::string range =
        fmt::format("{:.0f}% confidence: {}", 100 * interval_confidence, interval_text(ratio));
    return ratio.low > 1 || ratio.high < 1 ? fmt::format("B has {} {} than A: {} ({}).", verdict_of(ratio),
                                                         name, change_text(ratio.estimate), range)
                                           : fmt::format("{}: no difference shown ({}).", name, range);
}

std::string gate_sentence(const Comparison& comparison, double limit) {
    const std::string gate = fmt::format("the gate of {:g}%", 100 * limit);
    if (comparison.fails()) {
        return "B fails " + gate + ".";
    }
    return "B passes " + gate +
           (comparison.ratios.front().high > 1 + limit
                ? ", but these runs do not rule out that it is above. More runs narrow the interval."
                : ".");
}

}  // namespace

Sheet sheet_of_series(const Series& series, std::vector<std::string> notes) {
    Sheet sheet = sheet_of_measures(series, notes);
    add_median_and_spread(sheet, series, "", "MEDIAN");
    add_quantile(sheet, series, {"min", "MIN"}, 0);
    add_quantile(sheet, series, {"max", "MAX"}, 1);
    sheet.heading = {fmt::format("{} run{}. {}", series.runs(), series.runs() == 1 ? "" : "s",
                                 sources_sentence(series.measures))};
    sheet.members = [&series, notes = std::move(notes)](JsonWriter& json) {
        json.key("runs").count(series.runs()).key("notes").strings(notes);
    };
    return sheet;
}

Comparison::Comparison(Series first, Series second, std::optional<double> limit, bool apart)
    : a(std::move(first)), b(std::move(second)), fail_above(limit) {
    for (std::size_t index = 0; index < a.samples.size(); ++index) {
        const std::string& name = a.measures[index].name;
        const auto adjusted = [&](const Series& series, double more) {
            std::vector<double> samples = series.samples[index];
            for (double& sample : samples) {
                sample = std::max(sample + more, name == peak_memory_name ? own_memory_bytes : 0);
            }
            return samples;
        };
        Ratio& ratio = ratios.emplace_back(ratio_of(adjusted(a, 0), adjusted(b, 0)));
        if (apart && name.find("faults") != std::string::npos) {
            ratio.low = ratio_of(adjusted(a, own_faults), adjusted(b, 0)).low;
            ratio.high = ratio_of(adjusted(a, 0), adjusted(b, own_faults)).high;
        }
    }
}

Sheet sheet_of_comparison(const Comparison& comparison, std::vector<std::string> notes) {
    Sheet sheet = sheet_of_measures(comparison.b, notes);
    add_median_and_spread(sheet, comparison.a, "a_", "A");
    add_median_and_spread(sheet, comparison.b, "b_", "B");
    const auto number = [&comparison](double Ratio::*field) {
        return [&comparison, field](std::size_t row) {
            const double value = comparison.ratios[row].*field;
            return std::isinf(value) ? Cell{} : Cell{value};
        };
    };
    const auto text = [&comparison](std::string (*write)(const Ratio&)) {
        return [&comparison, write](std::size_t row) { return Cell{write(comparison.ratios[row])}; };
    };
    sheet.columns.insert(
        sheet.columns.end(),
        {{"ratio", "", Style::ratio, number(&Ratio::estimate)},
         {"low", "", Style::ratio, number(&Ratio::low)},
         {"high", "", Style::ratio, number(&Ratio::high)},
         {"", "CHANGE", Style::count, text([](const Ratio& ratio) { return change_text(ratio.estimate); })},
         {"", "INTERVAL", Style::text, text(interval_text)},
         {"verdict", "B HAS", Style::text, text(verdict_of)}});
    sheet.heading = {summary_sentence(comparison)};
    if (comparison.fail_above) {
        sheet.heading.push_back(gate_sentence(comparison, *comparison.fail_above));
    }
    sheet.heading.push_back(fmt::format("The medians of {} runs of A and {} of B. {}", comparison.a.runs(),
                                        comparison.b.runs(), sources_sentence(comparison.b.measures)));
    sheet.heading.emplace_back();
    sheet.members = [&comparison, notes = std::move(notes)](JsonWriter& json) {
        json.key("summary").string(summary_sentence(comparison)).key("confidence").real(interval_confidence);
        json.key("a_runs")
            .count(comparison.a.runs())
            .key("b_runs")
            .count(comparison.b.runs())
            .key("fail_above");
        (comparison.fail_above ? json.real(*comparison.fail_above) : json.null());
        json.key("failed").boolean(comparison.fails()).key("notes").strings(notes);
    };
    return sheet;
}

}  // namespace cpc::client
