#include "querying/top/lines.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "output/readable.hpp"

namespace cpc::client::top {
namespace {

class Sums {
public:
    /// `fresh` describes the line, should it be a new one.
    Line& add(Line fresh, const Entry& entry) {
        const auto [place, is_new] = places_.try_emplace(fresh.key, lines.size());
        if (is_new) {
            fresh.entry.counts.clear();
            lines.push_back(std::move(fresh));
        }
        Line& line = lines[place->second];
        line.entry.add(entry);
        return line;
    }

    void add_gone(const Entry& entry) {
        const std::string key = "gone " + std::to_string(entry.uid.value_or(-1)) + " " + entry.command;
        Line& line = add(
            {key, "", {.uid = entry.uid, .name = entry.command, .command = entry.command, .exited = true}},
            entry);
        line.label = entry.command + " x" + std::to_string(++line.gone);
    }

    std::vector<Line> lines;

private:
    std::unordered_map<std::string, std::size_t> places_;
};

std::string process_key(const Entry& entry) {
    return "process " + std::to_string(entry.process_id.value_or(0));
}

Line line_for(const Entry& entry, cpcq_grouping by) {
    if (entry.other) {
        return {"other", "(other)", {.other = true}};
    }
    switch (by) {
        case CPCQ_BY_THREAD:
            return {"thread " + std::to_string(entry.thread_id.value_or(0)), entry.name, entry};
        case CPCQ_BY_PROCESS:
            return {process_key(entry),
                    entry.command,
                    {.process_id = entry.process_id,
                     .pid = entry.pid,
                     .uid = entry.uid,
                     .name = entry.command,
                     .command = entry.command,
                     .cgroup = entry.cgroup}};
        case CPCQ_BY_COMMAND:
            return {
                "command " + entry.command, entry.command, {.name = entry.command, .command = entry.command}};
        case CPCQ_BY_USER:
            return {"user " + std::to_string(entry.uid.value_or(0)),
                    user_name(entry.uid.value_or(0)),
                    {.uid = entry.uid}};
        case CPCQ_BY_CGROUP:
            return {"cgroup " + entry.cgroup, entry.cgroup, {.cgroup = entry.cgroup}};
        default:
            return {"core " + std::to_string(entry.cpu.value_or(0)),
                    "CPU " + std::to_string(entry.cpu.value_or(0)), entry};
    }
}

/// Threads that slept are not listed, so only its leader's exit shows that a process has ended.
void mark_ended_processes(const Frame& frame, std::vector<Line>& processes) {
    std::set<std::string> ended;
    for (const Entry& entry : frame.entries) {
        if (entry.exited && entry.tid == entry.pid) {
            ended.insert(process_key(entry));
        }
    }
    for (const Entry& entry : frame.entries) {
        if (!entry.exited && !ended.empty()) {
            ended.erase(process_key(entry));
        }
    }
    for (Line& line : processes) {
        line.entry.exited = ended.contains(line.key);
    }
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
    return std::search(text.begin(), text.end(), part.begin(), part.end(),
                       [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }) !=
           text.end();
}

}  // namespace

std::vector<Line> group(const Frame& frame, cpcq_grouping by) {
    Sums sums;
    for (const Entry& entry : frame.entries) {
        if (by == CPCQ_BY_THREAD && entry.exited) {
            sums.add_gone(entry);
        } else {
            sums.add(line_for(entry, by), entry);
        }
    }
    if (by == CPCQ_BY_PROCESS) {
        mark_ended_processes(frame, sums.lines);
        for (const Line& line : std::exchange(sums, {}).lines) {
            line.entry.exited ? sums.add_gone(line.entry) : static_cast<void>(sums.add(line, line.entry));
        }
    }
    if (frame.unattributed && by != CPCQ_BY_CORE) {
        sums.add({"unattributed", "(unattributed)", {.other = true}}, *frame.unattributed);
    }
    return std::move(sums.lines);
}

std::string key_of(const Entry& entry, cpcq_grouping by) {
    return line_for(entry, by).key;
}

void attach_threads(std::vector<Line>& lines, const Frame& threads) {
    std::unordered_map<std::string, Frame> by_process;
    for (const Entry& entry : threads.entries) {
        by_process[process_key(entry)].entries.push_back(entry);
    }
    for (Line& line : lines) {
        if (const auto own = by_process.find(line.key); own != by_process.end()) {
            line.threads = group(own->second, CPCQ_BY_THREAD);
            for (Line& thread : line.threads) {
                thread.key += thread.gone != 0 ? " in " + line.key : "";
            }
        }
    }
}

bool matches(const Line& line, const std::string& search) {
    const Entry& entry = line.entry;
    const auto is_id = [&](const std::optional<std::int64_t>& id) {
        return id && std::to_string(*id) == search;
    };
    return search.empty() || contains_in_any_case(line.label, search) ||
           contains_in_any_case(entry.command, search) || is_id(entry.tid) || is_id(entry.pid) ||
           (entry.uid && user_name(*entry.uid) == search) ||
           std::any_of(line.threads.begin(), line.threads.end(),
                       [&](const Line& thread) { return matches(thread, search); });
}

}  // namespace cpc::client::top
