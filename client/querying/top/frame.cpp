#include "querying/top/frame.hpp"

#include <algorithm>
#include <tuple>

#include "output/readable.hpp"
#include "querying/listing/events.hpp"

namespace cpc::client::top {
namespace {

Entry entry_of(const Answer& answer, std::size_t row, std::size_t events) {
    const auto number = [&](cpcq_field field) { return answer.integer(row, field); };
    const auto text = [&](cpcq_field field) { return std::string(answer.text(row, field).value_or("")); };
    Entry entry = {
        number(CPCQ_ROW_THREAD_ID), number(CPCQ_ROW_PROCESS_ID),
        number(CPCQ_ROW_TID),       number(CPCQ_ROW_PID),
        number(CPCQ_ROW_UID),       number(CPCQ_ROW_CPU),
        text(CPCQ_ROW_NAME),        text(number(CPCQ_ROW_THREAD_ID) ? CPCQ_ROW_COMMAND : CPCQ_ROW_NAME),
        text(CPCQ_ROW_CGROUP),      number(CPCQ_ROW_EXITED) == 1,
        number(CPCQ_ROW_OTHER) == 1};
    for (std::size_t event = 0; event < events; ++event) {
        entry.counts.push_back(answer.count(row, event));
    }
    entry.idle_ns = answer.idle(row, CPCQ_CPU_TIME).value;
    return entry;
}

}  // namespace

void Entry::add(const Entry& more) {
    if (counts.empty()) {
        counts = more.counts;
        return;
    }
    for (std::size_t event = 0; event < counts.size(); ++event) {
        const Amount& amount = more.counts.at(event);
        const bool mixed = amount.counted() != counts[event].counted();
        counts[event] = {counts[event].value + amount.value,
                         counts[event].bits | amount.bits | (mixed ? CPCQ_PARTIAL : 0)};
    }
}

Frame::Frame(const Answer& answer, cpcq_grouping grouping) : by(grouping) {
    const Value info = answer.info();
    start_ns = info["period"]["start_ns"].integer().value_or(0);
    end_ns = info["period"]["end_ns"].integer().value_or(0);
    elapsed_ns = info["elapsed_ns"].integer().value_or(0);
    for (const Value& event : info["events"].members()) {
        events.push_back({event["name"].text(), event["state"].text(), event["coverage"].real().value_or(1)});
    }
    entries.reserve(answer.rows());
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        entries.push_back(entry_of(answer, row, events.size()));
    }
    if (const auto lost = info["unattributed"].members();
        lost.size() == events.size() && lost[CPCQ_CPU_TIME].count() > 0) {
        unattributed.emplace();
        for (const Value& count : lost) {
            unattributed->counts.push_back({count.count().value_or(0), count.is_null() ? 0 : CPCQ_COUNTED});
        }
    }
    notes = explain_events(info["events"]);
    for (const Value& note : info["notes"].members()) {
        notes.push_back(note.text());
    }
}

std::optional<std::size_t> Frame::find_event(std::string_view name) const {
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].name == name &&
            (events[event].state == "counting" || events[event].state == "scaled")) {
            return event;
        }
    }
    return std::nullopt;
}

Host::Host(const Value& status) : rollup_ns(status["interval_ns"].integer().value_or(0)) {
    for (const Value& core : status["cores"].members()) {
        cores.push_back({core["cpu"].integer().value_or(0), core["core"].integer().value_or(0),
                         core["kind"].text(),
                         core["online"].integer() == 0     ? "offline"
                         : core["excluded"].integer() == 1 ? "excluded"
                                                           : ""});
    }
    std::sort(cores.begin(), cores.end(), [](const CorePlace& a, const CorePlace& b) {
        // Backwards by name puts performance cores before efficiency cores.
        return std::tie(b.kind, a.core, a.cpu) < std::tie(a.kind, b.core, b.cpu);
    });
    const Value overhead = status["overhead"];
    cost = "cpcd " + fixed(100 * overhead["daemon_cpu"].real().value_or(0), 2) + "% CPU";
    if (const auto switch_ns = overhead["switch_ns"].count()) {
        cost += ", " + readable_duration(*switch_ns) + "/switch";
    }
    for (const Value& warning : status["warnings"].members()) {
        warnings.push_back(warning.text());
    }
}

}  // namespace cpc::client::top
