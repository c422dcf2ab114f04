#include "querying/top/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "base/ids.hpp"
#include "model/cgroup_name.hpp"
#include "output/readable.hpp"
#include "output/short_names.hpp"
#include "querying/session/row_names.hpp"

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
        const std::string key =
            fmt::format("gone {} {} {}", entry.uid.value_or(-1), entry.in_container, entry.command);
        Line& line = add({key,
                          "",
                          {.uid = entry.uid,
                           .name = entry.command,
                           .command = entry.command,
                           .in_container = entry.in_container}},
                         entry);
        line.title = fmt::format("{} x{}", entry.command, line.exited_tasks += tasks);
    }

    std::vector<Line> lines;

private:
    std::unordered_map<std::string, std::size_t> places_;
};

std::string process_key(const Entry& entry) {
    return "process " + std::to_string(entry.process_id.value_or(0));
}

/// The line of a label's value, a unit, a pod or the like.
Line workload_line(const Entry& entry, std::string_view by) {
    const auto value = entry.value_of(by);
    if (!value) {
        return {fmt::format("no {}", by), "(none)"};
    }
    Line line = {std::string(by)};
    const auto add = [&](std::string_view field, const char* before, const char* after) {
        if (const auto part = entry.value_of(field)) {
            line.key += fmt::format(" {} {}", part->size(), *part);
            line.title +=
                before + (field == "pod" || field == "container" ? without_long_id(*part) : *part) + after;
            line.entry.workload.emplace(field, *part);
        }
    };
    if (by == "pod" || by == "container") {
        add("namespace", "", "/");
    }
    if (by == "container") {
        add("pod", "", ": ");
    }
    add(by, "", "");
    if (by == "container") {
        add("container_in", " in ", "");
    }
    line.title = without_posing(line.title);
    return line;
}

Line line_for(const Entry& entry, std::string_view by) {
    if (std::ranges::count(entry.lost, by) != 0) {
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
                     .cgroup = entry.cgroup,
                     .in_container = entry.in_container,
                     .workload = entry.workload});
    }
    if (by == "command") {
        return line(entry.command, entry.command, {.name = entry.command, .command = entry.command});
    }
    if (by == "user") {
        const std::string number = text(entry.uid) + (entry.in_container ? " (container)" : "");
        return line(number, entry.in_container ? number : user_name(entry.uid.value_or(0)),
                    {.uid = entry.uid, .in_container = entry.in_container});
    }
    if (by == "cgroup") {
        return line(entry.cgroup, entry.cgroup, {.cgroup = entry.cgroup, .workload = entry.workload});
    }
    return by == "core" ? line(text(entry.cpu.value()), "CPU " + text(entry.cpu), entry)
                        : workload_line(entry, by);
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

void name_cgroups(std::vector<Line>& lines) {
    std::map<std::string, std::vector<std::string>> choices;
    for (const Line& line : lines) {
        if (const std::string& path = line.entry.cgroup; !path.empty()) {
            choices[path] = cgroup_names(path, line.entry.value_of("cgroup_name"), Origin::live);
        }
    }
    const auto names = unambiguous_names(choices);
    for (Line& line : lines) {
        line.title = line.entry.cgroup.empty() ? line.title : names.at(line.entry.cgroup);
    }
}

bool matches_workload(const Entry& entry, const std::string& search) {
    const auto has_it = [&](const auto& field) {
        return field.first != "cgroup_name" && contains_in_any_case(field.second, search);
    };
    // Nearly every path has "slice" or "s" in it.
    return std::ranges::any_of(entry.workload, has_it) ||
           (search.find('/') != std::string::npos && contains_in_any_case(entry.cgroup, search));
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

std::string user_text(const Entry& entry) {
    return entry.in_container ? std::to_string(entry.uid.value_or(0)) : user_name(entry.uid.value_or(0));
}

bool matches(const Line& line, const std::string& search) {
    const Entry& entry = line.entry;
    const auto is_id = [&](const std::optional<std::int64_t>& id) {
        return id && std::to_string(*id) == search;
    };
    const std::string_view name = std::string_view(search).substr(0, longest_name);
    return search.empty() || contains_in_any_case(line.title, search) ||
           contains_in_any_case(entry.name, name) || contains_in_any_case(entry.command, name) ||
           is_id(entry.tid) || is_id(entry.pid) || (entry.uid && user_text(entry) == search) ||
           (entry.process_id ? matches_workload(entry, search)
                             : contains_in_any_case(entry.cgroup, search) ||
                                   (entry.cgroup.empty() && matches_workload(entry, search))) ||
           std::ranges::any_of(line.threads, [&](const Line& thread) { return matches(thread, search); });
}

}  // namespace cpc::client::top
