#include "querying/top/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "base/ids.hpp"
#include "output/readable.hpp"

namespace cpc::client::top {
namespace {

class Sums {
public:
    /// `fresh` is inserted if no line has its key yet.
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

    void add_exited(const Entry& entry, std::size_t tasks) {
        const std::string key = fmt::format("gone {} {}", entry.uid.value_or(-1), entry.command);
        Line& line =
            add({key, "", {.uid = entry.uid, .name = entry.command, .command = entry.command}}, entry);
        line.title = fmt::format("{} x{}", entry.command, line.exited_tasks += tasks);
    }

    std::vector<Line> lines;

private:
    std::unordered_map<std::string, std::size_t> places_;
};

std::string process_key(const Entry& entry) {
    return "process " + std::to_string(entry.process_id.value_or(0));
}

Line line_for(const Entry& entry, std::string_view by) {
    if (entry.other) {
        return {"other", "(other)", {.other = true}};
    }
    const auto line = [&](const std::string& id, const std::string& title, const Entry& description) {
        return Line{fmt::format("{} {}", by, id), title, description};
    };
    const auto text = [](const std::optional<std::int64_t>& id) { return std::to_string(id.value_or(0)); };
    if (by == "thread") {
        return line(text(entry.thread_id), entry.name, entry);
    }
    if (by == "process") {
        return line(text(entry.process_id), entry.command,
                    {.process_id = entry.process_id,
                     .pid = entry.pid,
                     .uid = entry.uid,
                     .name = entry.command,
                     .command = entry.command,
                     .cgroup = entry.cgroup});
    }
    if (by == "command") {
        return line(entry.command, entry.command, {.name = entry.command, .command = entry.command});
    }
    if (by == "user") {
        return line(text(entry.uid), user_name(entry.uid.value_or(0)), {.uid = entry.uid});
    }
    if (by == "cgroup") {
        return line(entry.cgroup, entry.cgroup, {.cgroup = entry.cgroup});
    }
    return line(text(entry.cpu.value()), "CPU " + text(entry.cpu), entry);
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
    return std::search(text.begin(), text.end(), part.begin(), part.end(),
                       [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }) !=
           text.end();
}

}  // namespace

std::vector<Line> group(const Frame& frame, std::string_view by) {
    Sums sums;
    for (const Entry& entry : frame.entries) {
        if (by == "thread" && entry.exited_threads != 0) {
            sums.add_exited(entry, entry.exited_threads);
        } else if (by == "process" && entry.exited_threads != 0 && !entry.process_id) {
            sums.add_exited(entry, entry.exited_processes);
        } else {
            sums.add(line_for(entry, by), entry);
        }
    }
    if (frame.unattributed && by != "core") {
        sums.add({"unattributed", "(unattributed)", {.other = true}}, *frame.unattributed);
    }
    return std::move(sums.lines);
}

std::string key_of(const Entry& entry, std::string_view by) {
    return line_for(entry, by).key;
}

void attach_threads(std::vector<Line>& lines, const Frame& threads) {
    std::unordered_map<std::string, Frame> by_process;
    for (const Entry& entry : threads.entries) {
        by_process[process_key(entry)].entries.push_back(entry);
    }
    for (Line& line : lines) {
        if (const auto own = by_process.find(line.key); own != by_process.end()) {
            line.threads = group(own->second, "thread");
            for (Line& thread : line.threads) {
                thread.key += thread.exited_tasks != 0 ? " in " + line.key : "";
            }
        }
    }
}

bool matches(const Line& line, const std::string& search) {
    const Entry& entry = line.entry;
    const auto is_id = [&](const std::optional<std::int64_t>& id) {
        return id && std::to_string(*id) == search;
    };
    const std::string_view name = std::string_view(search).substr(0, longest_name);
    return search.empty() || contains_in_any_case(line.title, search) ||
           contains_in_any_case(entry.name, name) || contains_in_any_case(entry.command, name) ||
           is_id(entry.tid) || is_id(entry.pid) || (entry.uid && user_name(*entry.uid) == search) ||
           std::ranges::any_of(line.threads, [&](const Line& thread) { return matches(thread, search); });
}

}  // namespace cpc::client::top
