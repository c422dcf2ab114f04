#include "querying/fleet/fleet_history.hpp"

#include <algorithm>

#include "output/readable.hpp"
#include "querying/listing/columns.hpp"
#include "sharing/report/wording.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

struct FleetListing {
    Survey survey;
    std::vector<Unit> events;
    std::vector<FleetRow> rows;
    std::size_t total_rows = 0;
    std::vector<Sum> unattributed;
    std::vector<std::string> notes;
};

using SharedListing = std::shared_ptr<const FleetListing>;

/// Takes the busiest of each step, and sums what was unattributed.
void take_rows(FleetListing& listed, std::vector<FleetRow> rows, std::size_t limit) {
    std::stable_sort(rows.begin(), rows.end(), [](const FleetRow& a, const FleetRow& b) {
        return std::pair(a.step.start, b.raw.front().value()) <
               std::pair(b.step.start, a.raw.front().value());
    });
    std::map<WallTime, std::size_t> taken;
    for (FleetRow& row : rows) {
        if (row.kind == Usage::Kind::unattributed) {
            for (std::size_t event = 0; event < listed.events.size(); ++event) {
                listed.unattributed[event] += row.raw[event];
            }
            continue;
        }
        ++listed.total_rows;
        if (taken[row.step.start]++ < limit) {
            listed.rows.push_back(std::move(row));
        }
    }
}

std::vector<Column> fleet_columns(const SharedListing& listed, const FleetHistoryRequest& request) {
    using In = const FleetRow&;
    std::vector<Column> columns;
    const auto add = [&](const std::string& key, const std::string& heading, Style style,
                         const std::function<Cell(In)>& cell, const char* group = "") {
        columns.push_back({key, heading, style,
                           [listed, cell](std::size_t row) { return cell(listed->rows[row]); }, group});
    };
    if (request.step) {
        add(
            "start_ns", "FROM", Style::time,
            [](In row) { return Cell{row.step.start.time_since_epoch().count()}; }, "step");
        add(
            "end_ns", "", Style::time, [](In row) { return Cell{row.step.end.time_since_epoch().count()}; },
            "step");
    }
    if (request.by == Key::user) {
        add("uid", "", Style::number, [](In row) { return row.uid ? Cell{Count{*row.uid}} : Cell{}; });
    }
    const std::string key = request.by == Key::command ? "name" : noun_of({.by = request.by});
    const auto other = [](In row) { return row.kind == Usage::Kind::folded; };
    const auto text = request.by == Key::user ? &FleetRow::user : &FleetRow::key;
    add(key, "", Style::name, [=](In row) { return other(row) ? Cell{} : Cell{row.*text}; });
    add("", event_heading(key), Style::name,
        [=](In row) { return Cell{other(row) ? "(other)" : row.*text}; });

    for (const Unit& event : listed->events) {
        add(
            event.name, event.counted() ? event_heading(event.name) : "", style_of(event),
            [at = event.event](In row) { return cell_of(row.raw[at]); }, "counts");
    }
    for (const Unit& event : request.listing.charged ? listed->events : std::vector<Unit>()) {
        const std::size_t at = event.event;
        const bool telling =
            at == CPCQ_CPU_TIME || std::any_of(listed->rows.begin(), listed->rows.end(), [&](In row) {
                return row.raw[at].value() != row.charged[at].value();
            });
        add(
            event.name, telling ? "CHARGED-" + event_heading(event.name) : "", style_of(event),
            [at](In row) { return cell_of(row.charged[at]); }, "charged");
    }
    add("other", "", Style::text, [=](In row) { return Cell{other(row)}; });
    return columns;
}

/// Puts into words what JSON has as members.
std::vector<std::string> fleet_footer(const FleetListing& listed) {
    std::vector<std::string> lines;
    for (const Unit& event : listed.events) {
        if (event.coverage < 1 && listed.survey.recorded) {
            lines.push_back(event.name + ": " +
                            (event.counted() ? "counted " + coverage_text(event.coverage) + " of the time"
                                             : event.state) +
                            (event.reason.empty() ? "" : ": " + event.reason) +
                            (event.reason.ends_with('.') ? "" : "."));
        }
    }
    if (const Count lost = listed.unattributed.front().value(); lost > 0) {
        lines.push_back(readable_duration(lost) +
                        " of CPU time is unattributed: it ran while a thread table was full.");
    }
    if (listed.survey.recorded) {
        lines.push_back("The resolution is " + readable_duration(listed.survey.resolution.count()) +
                        ", the longest batch in this period.");
    }
    lines.insert(lines.end(), listed.notes.begin(), listed.notes.end());
    if (listed.total_rows == 0) {
        lines.emplace_back("Nothing matches.");
    } else if (listed.rows.size() < listed.total_rows) {
        lines.push_back("The busiest " + std::to_string(listed.rows.size()) + " of " +
                        std::to_string(listed.total_rows) + " rows.");
    }
    return lines;
}

void write_fleet_members(JsonWriter& json, const FleetListing& listed) {
    const Survey& survey = listed.survey;
    json.key("period").begin_object().key("start_ns").integer(survey.period.start.time_since_epoch().count());
    json.key("end_ns").integer(survey.period.end.time_since_epoch().count()).end_object();
    json.key("elapsed_ns").integer(survey.elapsed.count()).key("resolution_ns");
    survey.recorded ? json.integer(survey.resolution.count()) : json.null();
    json.key("gaps").verbatim("[]").key("events").begin_array();
    for (const Unit& event : listed.events) {
        json.begin_object().key("name").string(event.name).key("state").string(event.state).key("reason");
        event.reason.empty() ? json.null() : json.string(event.reason);
        json.key("coverage").real(event.coverage).end_object();
    }
    json.end_array().key("unattributed").begin_object();
    for (const Unit& event : listed.events) {
        const Amount amount = listed.unattributed[event.event].amount();
        event.counted() && amount.counted() ? json.key(event.name).count(amount.value)
                                            : json.key(event.name).null();
    }
    json.end_object().key("notes").strings(listed.notes).key("total_rows").count(listed.total_rows);
}

}  // namespace

Sheet fleet_history(Fleet& fleet, const FleetHistoryRequest& request) {
    const auto listed = std::make_shared<FleetListing>(FleetListing{fleet.survey(), fleet.events()});
    const Survey& survey = listed->survey;
    listed->notes = survey.notes;
    listed->unattributed.resize(listed->events.size());
    if (survey.recorded) {
        std::vector<std::string> names;
        for (const Unit& event : listed->events) {
            names.push_back(event.name);
        }
        FleetSums sums = sums_of(fleet, {request.by, *survey.recorded, request.step}, names, request.filter);
        take_rows(*listed, std::move(sums.rows), request.listing.limit);
        listed->notes.insert(listed->notes.end(), sums.notes.begin(), sums.notes.end());
    }
    if (request.step && survey.resolution / 3 * 2 > *request.step) {
        listed->notes.emplace_back(
            "Some batches are longer than the step. Each counts wholly in the step in which it ends.");
    }
    listed->notes.insert(listed->notes.end(), request.listing.notes.begin(), request.listing.notes.end());
    return {
        .columns = fleet_columns(listed, request),
        .rows = listed->rows.size(),
        .marks = true,
        .heading = {"History, " + period_text(survey.period) + " (" +
                    readable_duration(survey.elapsed.count()) + " counted)"},
        .notes = fleet_footer(*listed),
        .members = [listed](JsonWriter& json) { write_fleet_members(json, *listed); },
    };
}

}  // namespace cpc::client
