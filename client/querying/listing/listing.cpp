#include "querying/listing/listing.hpp"

#include "output/formats.hpp"
#include "output/readable.hpp"
#include "querying/listing/columns.hpp"
#include "querying/listing/events.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

using Kind = Listing::Kind;

std::string span_text(const Value& span) {
    return readable_time(span["start_ns"].integer().value_or(0)) + " to " +
           readable_time(span["end_ns"].integer().value_or(0));
}

std::string heading_of(const Value& info, Kind kind) {
    const std::string elapsed = readable_duration(info["elapsed_ns"].count().value_or(0));
    const char* what = kind == Kind::totals ? "Totals, " : kind == Kind::history ? "History, " : "";
    return what + span_text(info["period"]) + " (" + elapsed + (kind == Kind::history ? " counted)" : ")");
}

std::vector<std::string> notes_of(const Answer& answer, const Listing& listing) {
    std::vector<std::string> notes;
    for (const Value& note : answer.info()["notes"].members()) {
        notes.push_back(note.text());
    }
    notes.insert(notes.end(), listing.notes.begin(), listing.notes.end());
    return notes;
}

/// Puts into words what JSON has as members.
std::vector<std::string> footer_of(const Rows& rows, const Listing& listing) {
    const Value info = rows.answer().info();
    std::vector<std::string> lines = explain_events(info["events"]);
    if (const auto lost = info["unattributed"].members(); !lost.empty() && lost.front().count() > 0) {
        lines.push_back(readable_duration(lost.front().count().value_or(0)) +
                        " of CPU time is unattributed: it ran while the thread table was full.");
    }
    constexpr Count minute_ns = 59'000'000'000;  // a merged minute may fall a little short
    if (const Count longest = info["resolution_ns"].count().value_or(0); longest >= minute_ns) {
        lines.push_back("The resolution is " + readable_duration(longest) +
                        ", the longest rollup in this period.");
    }
    if (const auto gaps = info["gaps"].members(); !gaps.empty()) {
        lines.push_back("Nothing was recorded from " + span_text(gaps.back()) +
                        (gaps.size() == 1 ? "." : ", the last of " + std::to_string(gaps.size()) + " gaps."));
    }
    for (std::string& note : notes_of(rows.answer(), listing)) {
        lines.push_back(std::move(note));
    }
    if (rows.answer().rows() == 0) {
        lines.emplace_back("Nothing matches.");
    } else if (rows.size() < rows.answer().rows()) {
        lines.push_back("The busiest " + std::to_string(rows.size()) + " of " +
                        std::to_string(rows.answer().rows()) + " rows.");
    }
    return lines;
}

void write_tree_totals(JsonWriter& json, const Answer& answer) {
    const std::vector<std::string> events = answer.events();
    JsonWriter scaled;
    JsonWriter partial;
    json.key("counts").begin_object();
    for (std::size_t event = 0; event < events.size(); ++event) {
        const Amount total = answer.total(event);
        json.key(events[event]);
        total.counted() ? json.count(total.value) : json.null();
        if (total.scaled()) {
            scaled.string(events[event]);
        }
        if (total.partial()) {
            partial.string(events[event]);
        }
    }
    json.end_object();
    json.key("scaled")
        .verbatim("[" + scaled.text() + "]")
        .key("partial")
        .verbatim("[" + partial.text() + "]");
}

void write_unattributed(JsonWriter& json, const Answer& answer) {
    const std::vector<std::string> events = answer.events();
    const std::vector<Value> counts = answer.info()["unattributed"].members();
    json.key("unattributed");
    if (counts.size() != events.size()) {
        json.null();
        return;
    }
    json.begin_object();
    for (std::size_t event = 0; event < events.size(); ++event) {
        counts[event].write(json.key(events[event]));
    }
    json.end_object();
}

void write_members(JsonWriter& json, const Answer& answer, const Listing& listing) {
    const Value info = answer.info();
    info["period"].write(json.key("period"));
    info["elapsed_ns"].write(json.key("elapsed_ns"));
    if (listing.kind == Kind::history) {
        info["resolution_ns"].write(json.key("resolution_ns"));
        json.key("gaps").begin_array();
        for (const Value& gap : info["gaps"].members()) {
            gap.write(json);
        }
        json.end_array();
    }
    write_events(json, info["events"]);
    write_unattributed(json, answer);
    json.key("notes").strings(notes_of(answer, listing)).key("total_rows").count(answer.rows());
    if (listing.kind == Kind::tree) {
        write_tree_totals(json, answer);
    }
}

}  // namespace

Sheet sheet_of(const Answer& answer, const Listing& listing) {
    const auto rows = std::make_shared<const Rows>(answer, listing);
    Sheet sheet = {
        .columns = columns_of(rows, listing),
        .rows = rows->size(),
        .summary_rows = listing.kind == Kind::tree ? 1U : 0U,
        .marks = true,
        .heading = {heading_of(answer.info(), listing.kind)},
        .notes = footer_of(*rows, listing),
        .members = [&answer, listing](JsonWriter& json) { write_members(json, answer, listing); },
    };
    if (listing.kind == Kind::interval) {
        for (const char* key : {"start_ns", "end_ns"}) {
            const auto time = answer.info()["period"][key].integer();
            sheet.csv_columns.push_back(
                {key, "", Style::time, [time](std::size_t) { return cell_of(time); }, "period"});
        }
    }
    return sheet;
}

}  // namespace cpc::client
