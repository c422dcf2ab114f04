#include "sharing/report/report_sheet.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "output/readable.hpp"
#include "querying/listing/columns.hpp"
#include "sharing/report/wording.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

std::string kind_of(const Line& line, const ReportRequest& request) {
    switch (line.kind) {
        case Line::Kind::party:
            return request.shares ? "account" : request.query.by.names();
        case Line::Kind::unmatched:
            return "unmatched";
        case Line::Kind::other:
            return "other";
        case Line::Kind::interrupts:
            return "interrupts";
        case Line::Kind::stolen:
            return "steal";
        default:
            return "unattributed";
    }
}

/// What a table shows in the column of one key. A line without keys has its name in the first.
Cell key_name_cell(const Line& line, std::size_t position) {
    if (position < line.keys.size()) {
        const Line::Key& key = line.keys[position];
        return {key.text ? without_posing(key.name()) : key.name()};
    }
    return {position == 0
                ? std::string(line.account != nullptr ? 2 * line.account->depth : 0, ' ') + line.shown_name()
                : ""};
}

/// Money is text, since a parser would make a double of a number with a point.
Cell money_cell(const std::optional<Count>& hundredths, const Amount& basis) {
    return hundredths ? Cell{money_text(*hundredths), basis.estimated(), basis.partial()} : Cell{};
}

bool has_parents(const ReportRequest& request) {
    return request.shares && request.shares->top_level().size() < request.shares->accounts().size();
}

std::vector<Column> columns_of(const Report& report) {
    const ReportRequest& request = report.request;
    std::vector<Column> columns;
    const auto line_at = [&report](std::size_t row) -> const Line& {
        return row < report.lines.size() ? report.lines[row] : report.total;
    };
    const auto add = [&](const std::string& key, const std::string& heading, Style style, auto cell) {
        columns.push_back(
            {key, heading, style, [line_at, cell](std::size_t row) -> Cell { return cell(line_at(row)); }});
    };
    const std::vector<std::string> keys =
        request.shares ? std::vector<std::string>() : split(request.query.by.names(), ',');
    const auto add_key = [&](std::size_t position) {
        add(keys[position], "", Style::name, [position](const Line& line) {
            return position < line.keys.size() ? cell_of(line.keys[position].text) : Cell{};
        });
    };
    if (request.query.period.step) {
        columns = span_columns("step", "FROM", [line_at](std::size_t row) { return line_at(row).step; });
    }
    add("account", "", Style::name, [](const Line& line) { return Cell{line.name()}; });
    for (std::size_t position = 0; position < std::max<std::size_t>(keys.size(), 1); ++position) {
        add("", heading_for(request.shares ? "account" : keys[position]), Style::name,
            [position](const Line& line) { return key_name_cell(line, position); });
    }
    add("kind", "", Style::text, [&request](const Line& line) { return Cell{kind_of(line, request)}; });
    if (request.shares) {
        add("parent", "", Style::name, [&request](const Line& line) {
            const auto parent = line.account != nullptr ? line.account->parent : std::nullopt;
            return parent ? Cell{request.shares->accounts()[*parent].name} : Cell{};
        });
        add("shares", "SHARES", Style::number, [](const Line& line) {
            return line.account != nullptr ? Cell{Count{line.account->shares}} : Cell{};
        });
    }
    for (std::size_t position = 0; position < keys.size(); ++position) {
        if (keys[position] == "user") {
            add("uid", "", Style::number, [](const Line& line) { return cell_of(line.uid); });
        } else if (keys[position] == "cgroup") {
            add_key(position);
        }
    }
    const Style counts = report.scope.unit.style();
    add("raw", "RAW", counts, [](const Line& line) { return cell_of(line.raw); });
    add("charged", "CHARGED", counts, [](const Line& line) { return cell_of(line.charged); });
    if (request.shares) {
        add("own", "", counts, [](const Line& line) { return cell_of(line.own); });
    }
    const auto if_complete = [&](const char* heading) { return report.scope.complete ? heading : ""; };
    add("entitled", if_complete("%ENTITLED"), Style::percent,
        [](const Line& line) { return cell_of(line.entitled); });
    add("used", if_complete("%USED"), Style::percent, [](const Line& line) { return cell_of(line.used); });
    add("factor", "", Style::ratio, [](const Line& line) { return cell_of(line.factor); });
    add("", if_complete("FACTOR"), Style::ratio,
        [](const Line& line) { return line.factor ? Cell{fixed(*line.factor, 6)} : Cell{}; });
    if (request.price) {
        add("cost", "COST", Style::number, [](const Line& line) { return money_cell(line.cost, line.own); });
    }
    if (request.price && request.shares) {
        add("subtotal", has_parents(request) ? "SUBTOTAL" : "", Style::number,
            [](const Line& line) { return money_cell(line.subtotal, line.charged); });
    }
    for (std::size_t position = 0; position < keys.size(); ++position) {
        if (keys[position] != "cgroup") {
            add_key(position);
        }
    }
    if (const std::string missing = missing_text(report.scope); !missing.empty()) {
        add("", "MISSING", Style::duration,
            [missing](const Line& line) { return Cell{line.kind == Line::Kind::total ? missing : ""}; });
    }
    return columns;
}

std::vector<std::string> heading_of(const Report& report) {
    const ReportRequest& request = report.request;
    const ReportScope& scope = report.scope;
    std::string terms = "Unit: " + scope.unit.name + ", coverage " + coverage_text(scope.unit.coverage) +
                        " of the recorded time.";
    if (scope.complete) {
        terms += " Half-life: " + (request.query.half_life ? length_text(*request.query.half_life) : "none") +
                 ". Factor: " + name_of(request.algorithm) + (request.shares ? "." : ", with equal shares.");
    }
    if (request.price) {
        terms += " Price: " + request.price_text + ".";
    }
    return {
        "Report, " + span_text(scope.period) + " (" + readable_duration(scope.elapsed.count()) + " recorded)",
        terms};
}

void write_members(JsonWriter& json, const Report& report) {
    const ReportRequest& request = report.request;
    const ReportScope& scope = report.scope;
    json.key("unit").string(scope.unit.name).key("coverage").real(scope.unit.coverage);
    write_period_members(json, scope);
    json.key("algorithm").string(name_of(request.algorithm)).key("half_life_ns");
    request.query.half_life ? json.integer(request.query.half_life->count()) : json.null();

    json.key("total").begin_object();
    for (const auto& [key, sum] :
         {std::pair{"raw", report.total.raw}, std::pair{"charged", report.total.charged}}) {
        sum.known() ? json.key(key).count(sum.value) : json.key(key).null();
    }
    report.total.cost ? json.key("cost").string(money_text(*report.total.cost)) : json.key("cost").null();
    const std::optional<Duration> missing = scope.missing();
    missing ? json.key("missing_ns").integer(missing->count()) : json.key("missing_ns").null();
    json.end_object().key("notes").strings(report.notes);
}

}  // namespace

Sheet sheet_of(const Report& report) {
    const EventStatus& unit = report.scope.unit;
    const std::optional<Duration> missing = report.scope.missing();
    const Cell missing_ns = missing ? Cell{missing->count()} : Cell{};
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
        .csv_last_columns = {{"missing_ns", "", Style::duration,
                              [missing_ns](std::size_t) { return Cell{missing_ns}; }}},
    };
}

}  // namespace cpc::client
