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

Sheet sheet_of(const std::vector<Outcome>& outcomes, const Table& answer, const EventStatus& unit,
               bool dry_run) {
    const auto column = [&outcomes](const char* key, const char* heading, Style style, auto cell) {
        return Column{key, heading, style,
                      [&outcomes, cell](std::size_t row) { return cell(outcomes[row]); }};
    };
    using In = const Outcome&;
    const bool scaled = unit.state == "scaled";
    Sheet sheet = {
        .columns =
            {
                column("account", "ACCOUNT", Style::name, [](In row) { return Cell{row.member->account}; }),
                column("state", "STATE", Style::text,
                       [](In row) { return Cell{state_names.at(static_cast<int>(row.decision.state))}; }),
                column("charged", "CHARGED", unit.style(),
                       [scaled](In row) {
                           return Cell{row.charged, scaled};
                       }),
                column("used", "USED%", Style::percent, [](In row) { return cell_of(row.used); }),
                column("entitled", "ENTITLED%", Style::percent,
                       [](In row) { return cell_of(row.decision.entitled); }),
                column("original", "ORIGINAL", Style::number,
                       [](In row) { return weight_cell(row.original); }),
                column("weight", "WEIGHT", Style::number,
                       [](In row) { return weight_cell(row.decision.weight); }),
                column("target", "TARGET", Style::number,
                       [](In row) { return weight_cell(row.decision.target); }),
                column("cgroup", "CGROUP", Style::name, [](In row) { return Cell{row.member->cgroup}; }),
            },
        .rows = outcomes.size(),
        .marks = true,
        .heading = {readable_time(answer.period.end.time_since_epoch().count()) + ", in " + unit.name +
                    (dry_run ? " (dry run: no weight is changed)" : "")},
        .members =
            [&answer, &unit, dry_run](JsonWriter& json) {
                write_span(json.key("period"), answer.period);
                json.key("unit").string(unit.name).key("coverage").real(unit.coverage);
                json.key("dry_run").boolean(dry_run);
            },
    };
    sheet.csv_columns = span_columns("period", "", [&answer](std::size_t) { return answer.period; });
    sheet.csv_columns.push_back({"unit", "", Style::text, [&unit](std::size_t) { return Cell{unit.name}; }});
    return sheet;
}

}  // namespace cpc::client::govern
