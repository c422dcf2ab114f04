#include "querying/top/frame.hpp"

#include <algorithm>
#include <tuple>

#include "model/workload_keys.hpp"
#include "output/readable.hpp"

namespace cpc::client::top {
namespace {

Entry entry_of(const Table& answer, std::size_t row, const std::vector<std::string>& workload_fields) {
    const auto number = [&](const char* field) { return answer.integer(row, field); };
    const auto text = [&](const char* field) { return answer.text(row, field).value_or(""); };
    Entry entry = {number("thread_id"), number("process_id"),
                   number("tid"),       number("pid"),
                   number("uid"),       number("cpu"),
                   text("name"),        text(answer.has_column("command") ? "command" : "name"),
                   text("cgroup")};
    entry.exited_threads = number("exited_threads").value_or(0);
    entry.exited_processes = number("exited_processes").value_or(0);
    entry.lost = answer.lost_keys(row);
    entry.in_container = text("in_containers") == "all";
    for (const std::string& field : workload_fields) {
        if (auto value = answer.text(row, field.c_str())) {
            entry.workload.emplace(field, std::move(*value));
        }
    }
    for (std::size_t event = 0; event < answer.events.size(); ++event) {
        entry.counts.push_back(answer.count(row, event));
    }
    entry.idle_ns = answer.count(row, cpu_time_column, Part::idle).value;
    return entry;
}

}  // namespace

void Entry::add(const Entry& more) {
    counts.resize(more.counts.size());
    for (std::size_t event = 0; event < counts.size(); ++event) {
        counts[event] += more.counts[event];
    }
}

std::optional<std::string> Entry::value_of(std::string_view field) const {
    const auto found = workload.find(field);
    return found != workload.end() ? std::optional(found->second) : std::nullopt;
}

Frame::Frame(const Table& answer)
    : by(answer.keys.front()),
      start_ns(answer.period.start.time_since_epoch().count()),
      end_ns(answer.period.end.time_since_epoch().count()),
      elapsed_ns(answer.elapsed.count()),
      events(answer.events),
      event_notes(explain_events(events)),
      notes(answer.notes) {
    std::vector<std::string> workload_fields;
    for (const auto& [name, type] : answer.columns) {
        if (is_workload_key(name) || name == "cgroup_name") {
            workload_fields.push_back(name);
        }
    }
    entries.reserve(answer.rows());
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        entries.push_back(entry_of(answer, row, workload_fields));
    }
    if (has_much_unattributed(answer)) {
        unattributed = {.counts = answer.unattributed};
    }
}

std::optional<std::size_t> Frame::find_event(std::string_view name) const {
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].name == name && events[event].counted()) {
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
    std::ranges::sort(cores, [](const CorePlace& a, const CorePlace& b) {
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
