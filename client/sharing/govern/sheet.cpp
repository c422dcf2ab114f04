#include "sharing/govern/sheet.hpp"

#include <array>

#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client::govern {
namespace {

constexpr std::array state_names = {"absent", "idle", "running", "capped", "waiting"};

Cell weight_cell(int weight) {
    return weight > 0 ? Cell{std::int64_t{weight}} : Cell{};
}

}  // namespace

Sheet sheet_of(const std::vector<Outcome>& outcomes, const Answer& answer, const Unit& unit, bool dry_run) {
    const auto column = [&outcomes](const char* key, const char* heading, Style style, auto cell) {
        return Column{key, heading, style,
                      [&outcomes, cell](std::size_t row) { return cell(outcomes[row]); }};
    };
    using Row = const Outcome&;
    const bool scaled = unit.state == "scaled";
    const Value info = answer.info();
    Sheet sheet = {
        .columns =
            {
                column("account", "ACCOUNT", Style::name, [](Row row) { return Cell{row.member->account}; }),
                column("state", "STATE", Style::text,
                       [](Row row) { return Cell{state_names.at(static_cast<int>(row.decision.state))}; }),
                column("charged", "CHARGED", unit.is_time() ? Style::duration : Style::count,
                       [scaled](Row row) {
                           return Cell{row.charged, scaled};
                       }),
                column("used", "USED%", Style::percent, [](Row row) { return cell_of(row.used); }),
                column("entitled", "ENTITLED%", Style::percent,
                       [](Row row) { return cell_of(row.decision.entitled); }),
                column("original", "ORIGINAL", Style::number,
                       [](Row row) { return weight_cell(row.original); }),
                column("weight", "WEIGHT", Style::number,
                       [](Row row) { return weight_cell(row.decision.weight); }),
                column("target", "TARGET", Style::number,
                       [](Row row) { return weight_cell(row.decision.target); }),
                column("cgroup", "CGROUP", Style::name, [](Row row) { return Cell{row.member->cgroup}; }),
            },
        .rows = outcomes.size(),
        .marks = true,
        .heading = {readable_time(info["period"]["end_ns"].integer().value_or(0)) + ", in " + unit.name +
                    (dry_run ? " (dry run: no weight is changed)" : "")},
        .members =
            [info, &unit, dry_run](JsonWriter& json) {
                info["period"].write(json.key("period"));
                json.key("unit").string(unit.name).key("coverage").real(unit.coverage);
                json.key("dry_run").boolean(dry_run);
            },
    };
    for (const char* key : {"start_ns", "end_ns"}) {
        const auto time = info["period"][key].integer();
        sheet.csv_columns.push_back(
            {key, "", Style::time, [time](std::size_t) { return cell_of(time); }, "period"});
    }
    sheet.csv_columns.push_back({"unit", "", Style::text, [&unit](std::size_t) { return Cell{unit.name}; }});
    return sheet;
}

}  // namespace cpc::client::govern
