#include "measuring/run_sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "output/readable.hpp"
#include "querying/listing/columns.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

class WholeTree : public RowStore {
public:
    std::size_t size() const override { return 1; }
    Head head(std::size_t /*row*/) const override { return {}; }
    FieldValue field(std::size_t /*row*/, const char* name) const override {
        return std::string_view(name) == "name" ? FieldValue(program) : FieldValue();
    }
    Amount amount(std::size_t /*row*/, std::size_t event, Part part) const override {
        return part == Part::raw && event < amounts.size() ? amounts[event] : Amount::unknown();
    }

    std::string program;
    std::vector<Amount> amounts;
};

Table table_of_tree(const Meter& meter, const Measurement& measurement, const std::string& program) {
    const auto row = std::make_shared<WholeTree>();
    row->program = program;
    row->amounts = measurement.amounts;
    const CommandEnd& end = measurement.end;
    Table table = {.period = end.period,
                   .elapsed = end.period.end - end.period.start,
                   .keys = {"command"},
                   .columns = {{"name", FieldType::text}},
                   .total_rows = 1,
                   .store = row};
    for (std::size_t index = 0; index < row->amounts.size(); ++index) {
        const Measure& measure = meter.measures()[index];
        EventStatus& event = table.events.emplace_back(EventStatus{
            .name = measure.name,
            .unit = style_of_measure(measure.name) == Style::duration ? Unit::nanoseconds
                                                                      : quantity_named(measure.name).unit});
        if (!row->amounts[index].known()) {
            event.state = "unavailable";
            event.reason = measure.source.empty() ? measure.reason : "it got no counter";
            event.coverage = 0;
        }
    }
    if (measurement.threads) {
        table.notes = measurement.threads->notes;
    } else if (end.only_ended) {
        table.notes.emplace_back("Processes are still running, whose counts are not final.");
    }
    return table;
}

void show_only(Sheet& sheet, const std::vector<std::string>& asked) {
    for (Column& column : sheet.columns) {
        if (column.group == "counts") {
            const bool shown = column.key == "cpu-time" || std::ranges::count(asked, column.key) != 0;
            column.heading = shown ? heading_for(column.key) : "";
        }
    }
}

}  // namespace

void print_run(Printer& printer, const Meter& meter, const Measurement& measurement, Listing listing,
               const std::string& program, const std::vector<std::string>& asked) {
    std::set<std::string> sources;
    for (const Measure& measure : meter.measures()) {
        sources.insert(measure.source);
    }
    if (measurement.threads) {
        sources.insert("daemon");
    }
    sources.erase("");
    const bool by_thread =
        measurement.threads && sources.size() == 1 && std::ranges::count(asked, charged_time_name) == 0;
    const Table table = by_thread ? *measurement.threads : table_of_tree(meter, measurement, program);
    listing.notes = meter.notes();
    Sheet sheet = sheet_of(table, listing);
    sheet.summary_rows = by_thread ? sheet.summary_rows : 0;
    if (!asked.empty()) {
        show_only(sheet, asked);
    }

    const CommandEnd& end = measurement.end;
    const std::int64_t peak_bytes = end.usage.ru_maxrss * 1024;
    sheet.heading.push_back(
        fmt::format("Wall time {}, peak memory {}, exit status {}. {}",
                    readable_duration(end.wall_time.count()), readable_bytes(peak_bytes), end.status,
                    by_thread ? "Counted by the daemon." : sources_sentence(meter.measures())));
    const std::vector<std::pair<std::string, std::int64_t>> facts = {
        {"wall_ns", end.wall_time.count()}, {"peak_memory_bytes", peak_bytes}, {"exit_status", end.status}};
    const std::string source = fmt::format("{}", fmt::join(sources, ","));
    sheet.members = [&, others = sheet.members](JsonWriter& json) {
        others(json);
        json.key("source").string(source);
        for (const auto& [key, value] : facts) {
            json.key(key).integer(value);
        }
    };
    sheet.csv_last_columns.push_back({"source", "", Style::text, [&](std::size_t) { return Cell{source}; }});
    for (const auto& fact : facts) {
        sheet.csv_last_columns.push_back(
            {fact.first, "", Style::number, [&fact](std::size_t) { return Cell{fact.second}; }});
    }
    printer.print(sheet);
}

}  // namespace cpc::client
