#include "sharing/report/report_sheet.hpp"

#include <algorithm>
#include <array>

#include "output/readable.hpp"
#include "sharing/report/wording.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

Cell kind_cell(const Line& line) {
    constexpr std::array kinds = {"account", "user",      "cgroup", "command",
                                  "host",    "unmatched", "other",  "unattributed"};
    return {std::string(kinds.at(static_cast<std::size_t>(line.kind)))};
}

/// Money is text, since a parser would make a double of a number with a point.
Cell money_cell(const std::optional<Count>& hundredths, const Sum& basis) {
    return hundredths ? Cell{money_text(*hundredths), basis.amount().scaled(), basis.amount().partial()}
                      : Cell{};
}

bool has_parents(const Request& request) {
    return request.shares && request.shares->top_level().size() < request.shares->accounts().size();
}

std::vector<Column> columns_of(const Report& report) {
    const Request& request = report.request;
    std::vector<Column> columns;
    const auto add = [&](const char* key, const std::string& heading, Style style, auto cell) {
        columns.push_back({key, heading, style, [&report, cell](std::size_t row) -> Cell {
                               return cell(row < report.lines.size() ? report.lines[row] : report.total,
                                           report.account(row));
                           }});
    };
    using In = const Account*;
    std::string noun = noun_of(request);
    std::transform(noun.begin(), noun.end(), noun.begin(), toupper);

    add("account", "", Style::name, [](const Line& line, In) { return Cell{line.name}; });
    add("", noun, Style::name, [&report](const Line& line, In account) {
        return Cell{&line == &report.total
                        ? line.name
                        : std::string(account != nullptr ? 2 * account->depth : 0, ' ') + line.label()};
    });
    add("kind", "", Style::text, [](const Line& line, In) { return kind_cell(line); });
    if (request.shares) {
        add("parent", "", Style::name, [&report](const Line&, In account) {
            return account != nullptr && account->parent ? Cell{report.lines[*account->parent].name} : Cell{};
        });
        add("shares", "SHARES", Style::number, [](const Line&, In account) {
            return account != nullptr ? Cell{Count{account->shares}} : Cell{};
        });
    } else if (request.by == Key::user) {
        add("uid", "", Style::number,
            [](const Line& line, In) { return line.uid ? Cell{Count{*line.uid}} : Cell{}; });
    } else if (request.by == Key::cgroup) {
        add("cgroup", "", Style::name, [](const Line& line, In) { return cell_of(line.cgroup); });
    }

    const Style counts = style_of(report.survey.unit);
    add("raw", "RAW", counts, [](const Line& line, In) { return cell_of(line.raw); });
    add("charged", "CHARGED", counts, [](const Line& line, In) { return cell_of(line.charged); });
    if (request.shares) {
        add("own", "", counts, [](const Line& line, In) { return cell_of(line.own); });
    }
    const auto if_complete = [&](const char* heading) { return report.survey.complete ? heading : ""; };
    add("entitled", if_complete("%ENTITLED"), Style::percent,
        [](const Line& line, In) { return cell_of(line.entitled); });
    add("used", if_complete("%USED"), Style::percent,
        [](const Line& line, In) { return cell_of(line.used); });
    add("factor", "", Style::ratio, [](const Line& line, In) { return cell_of(line.factor); });
    add("", if_complete("FACTOR"), Style::ratio,
        [](const Line& line, In) { return line.factor ? Cell{fixed(*line.factor, 6)} : Cell{}; });
    if (request.price) {
        add("cost", "COST", Style::number,
            [](const Line& line, In) { return money_cell(line.cost, line.own); });
    }
    if (request.price && request.shares) {
        add("subtotal", has_parents(request) ? "SUBTOTAL" : "", Style::number,
            [](const Line& line, In) { return money_cell(line.subtotal, line.charged); });
    }
    return columns;
}

std::vector<std::string> heading_of(const Report& report) {
    const Request& request = report.request;
    const Survey& survey = report.survey;
    std::string terms =
        "Unit: " + survey.unit.name + ", coverage " + coverage_text(survey.unit.coverage) + ".";
    if (survey.complete) {
        terms += " Half-life: " + (request.half_life ? length_text(*request.half_life) : "none") +
                 ". Factor: " + name_of(request.algorithm) + (request.shares ? "." : ", with equal shares.");
    }
    if (request.price) {
        terms += " Price: " + request.price_text + ".";
    }
    return {"Report, " + period_text(survey.period) + " (" + readable_duration(survey.elapsed.count()) +
                " counted)",
            terms};
}

void write_period(JsonWriter& json, const Period& period) {
    json.begin_object().key("start_ns").integer(period.start.time_since_epoch().count());
    json.key("end_ns").integer(period.end.time_since_epoch().count()).end_object();
}

void write_members(JsonWriter& json, const Report& report) {
    const Request& request = report.request;
    const Survey& survey = report.survey;
    json.key("unit").string(survey.unit.name).key("coverage").real(survey.unit.coverage);
    write_period(json.key("period"), survey.period);
    json.key("elapsed_ns").integer(survey.elapsed.count()).key("resolution_ns");
    survey.recorded ? json.integer(survey.resolution.count()) : json.null();
    json.key("gaps").begin_array();
    for (const Period& gap : survey.gaps) {
        write_period(json, gap);
    }
    json.end_array().key("algorithm").string(name_of(request.algorithm)).key("half_life_ns");
    request.half_life ? json.integer(request.half_life->count()) : json.null();

    json.key("total").begin_object();
    for (const auto& [key, sum] :
         {std::pair{"raw", report.total.raw}, std::pair{"charged", report.total.charged}}) {
        sum.amount().counted() ? json.key(key).count(sum.value()) : json.key(key).null();
    }
    report.total.cost ? json.key("cost").string(money_text(*report.total.cost)) : json.key("cost").null();
    json.end_object().key("notes").strings(report.notes);
}

}  // namespace

Sheet sheet_of(const Report& report) {
    const Unit& unit = report.survey.unit;
    return {
        .columns = columns_of(report),
        .rows = report.lines.size(),
        .summary_rows = 1,
        .marks = true,
        .heading = heading_of(report),
        .notes = report.notes,
        .members = [&report](JsonWriter& json) { write_members(json, report); },
        .csv_columns = {{"unit", "", Style::text, [&unit](std::size_t) { return Cell{unit.name}; }},
                        {"coverage", "", Style::ratio, [&unit](std::size_t) { return Cell{unit.coverage}; }}},
    };
}

}  // namespace cpc::client
