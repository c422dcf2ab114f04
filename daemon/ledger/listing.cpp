#include "ledger/listing.hpp"

#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace cpc {

Listing::Listing(const Ledger& ledger, Selection selection, std::optional<std::uint32_t> pid_namespace)
    : ledger_(ledger), selection_(std::move(selection)), pid_namespace_(pid_namespace) {}

Answer Listing::frame(const Interval& interval) const {
    Answer answer;
    answer.period = {interval.start, interval.end};
    answer.elapsed = interval.elapsed;
    answer.layout = ledger_.layout();
    const auto chosen = selection_.cpu ? interval.cores.find(*selection_.cpu) : interval.cores.end();
    CoreUsage all = chosen != interval.cores.end() ? chosen->second : interval.all_cores();
    answer.quality = std::move(all.quality);
    answer.quality.resize(answer.layout.size());
    if (!all.unattributed.zero()) {
        answer.notes.emplace_back(
            "The thread table was full, so some work is in no thread's row. Raise max-threads.");
    }
    if (!selection_.viewer) {
        answer.unattributed = std::move(all.unattributed);
    }
    return answer;
}

const std::string& Listing::command_of(const ThreadInfo& live_thread) const {
    return ledger_.processes().at(live_thread.process).leader.name;
}

bool Listing::matches(const ThreadInfo& thread, const std::string& command) const {
    if (!pid_namespace_) {
        return selection_.matches(thread, command);
    }
    ThreadInfo translated = thread;
    translated.tid = thread.local.tid;
    translated.pid = thread.local.pid;
    return thread.local.pid_namespace == *pid_namespace_ && selection_.matches(translated, command);
}

std::optional<Row> Listing::row_of(const ThreadInfo& thread, const std::string& command) const {
    if (!matches(thread, command)) {
        return std::nullopt;
    }
    Row row;
    row.process = thread.process;
    if (const Pid pid = pid_namespace_ ? thread.local.pid : thread.pid; pid != Pid{}) {
        row.pid = pid;
    }
    row.name = thread.name;
    row.uid = thread.owner.uid;
    row.cgroup = thread.cgroup;
    row.exited = thread.ended.has_value();
    if (selection_.by == Grouping::thread) {
        row.thread = thread.key;
        if (const Tid tid = pid_namespace_ ? thread.local.tid : thread.tid; tid != Tid{}) {
            row.tid = tid;
        }
        row.command = command;
        row.cpu = thread.cpu;
    }
    return row;
}

std::optional<Row> Listing::row_of(const ProcessTotals& process) const {
    auto row = row_of(process.leader, process.leader.name);
    if (row) {
        row->exited = process.live_threads == 0;
        row->threads = process.live_threads == 0 ? process.threads : process.live_threads;
    }
    return row;
}

void Listing::add_totals(std::optional<Row>&& row, const std::vector<OwnedCounts>& parts,
                         Answer& answer) const {
    if (row) {
        row->counts = selection_.visible(parts);
        answer.rows.push_back(std::move(*row));
    }
}

Answer Listing::totals() const {
    if (selection_.by == Grouping::core) {
        return cores(ledger_.overall());
    }
    Answer answer = frame(ledger_.overall());
    if (selection_.by == Grouping::thread) {
        answer.rows.reserve(selection_.viewer || selection_.pid || selection_.tid ? 0
                                                                                  : ledger_.threads().size());
        for (const auto& [key, thread] : ledger_.threads()) {
            if (selection_.may_see(thread.info.owner)) {
                add_totals(row_of(thread.info, command_of(thread.info)), thread.parts, answer);
            }
        }
    } else if (selection_.by == Grouping::process) {
        for (const auto& [key, process] : ledger_.processes()) {
            add_totals(row_of(process), process.parts, answer);
        }
    } else {
        add_workloads(ledger_.workloads(), answer);
    }
    return answer;
}

void Listing::add_exited(const Interval& interval, Answer& answer) const {
    if (interval.exits_lost) {
        answer.notes.emplace_back("Some exits were dropped while the database could not be written.");
    }
    if (selection_.by == Grouping::thread) {
        for (const ThreadTotals& totals : interval.exited_threads) {
            add_totals(row_of(totals.thread, totals.command), totals.parts, answer);
        }
    } else {
        for (const ProcessTotals& process : interval.exited_processes) {
            add_totals(row_of(process), process.parts, answer);
        }
    }
}

Answer Listing::cores(const Interval& interval) const {
    Answer answer = frame(interval);
    for (const auto& [cpu, core] : interval.cores) {
        if (!selection_.cpu || *selection_.cpu == cpu) {
            answer.rows.push_back({.cpu = cpu, .counts = core.busy(), .idle = core.idle});
        }
    }
    return answer;
}

Answer Listing::gains(const Interval& interval, bool exited, bool sleepers) const {
    if (selection_.by == Grouping::core) {
        return cores(interval);
    }
    Answer answer = frame(interval);
    if (selection_.lists_tasks()) {
        add_task_gains(interval, exited, sleepers, answer);
        return answer;
    }
    Workloads workloads;
    for (const auto& [key, usage] : interval.usage) {
        if (selection_.may_see(usage.thread.owner)) {
            workloads.add(usage);
        }
    }
    add_workloads(workloads, answer);
    return answer;
}

void Listing::add_task_gains(const Interval& interval, bool exited, bool sleepers, Answer& answer) const {
    const bool by_thread = selection_.by == Grouping::thread;
    std::unordered_map<std::uint64_t, Counts> gained;
    for (const auto& [key, usage] : interval.usage) {
        if (selection_.may_see(usage.thread.owner)) {
            gained[by_thread ? raw(usage.thread.key) : raw(usage.thread.process)] += usage.counts;
        }
    }
    const Counts nothing{.marks = interval.all_cores().total.marks};
    const auto add = [&](std::optional<Row> row) {
        if (row) {
            const auto gain = gained.find(by_thread ? raw(*row->thread) : raw(*row->process));
            row->counts = gain != gained.end() ? gain->second : nothing;
            answer.rows.push_back(std::move(*row));
        }
    };
    const auto add_live = [&](const auto& tasks, const auto& to_row) {
        if (sleepers) {
            for (const auto& [key, task] : tasks) {
                add(to_row(task));
            }
            return;
        }
        for (const auto& [key, counts] : gained) {
            if (const auto task = tasks.find(typename std::decay_t<decltype(tasks)>::key_type{key});
                task != tasks.end()) {
                add(to_row(task->second));
            }
        }
    };
    if (by_thread) {
        add_live(ledger_.threads(), [&](const Ledger::LiveThread& thread) {
            return row_of(thread.info, command_of(thread.info));
        });
    } else {
        add_live(ledger_.processes(), [&](const ProcessTotals& process) { return row_of(process); });
    }
    if (exited && by_thread) {
        for (const ThreadTotals& totals : interval.exited_threads) {
            add(row_of(totals.thread, totals.command));
        }
    } else if (exited) {
        for (const ProcessTotals& process : interval.exited_processes) {
            add(row_of(process));
        }
    }
}

void Listing::add_workloads(const Workloads& workloads, Answer& answer) const {
    std::map<std::tuple<std::optional<Uid>, std::optional<std::string>>, Row> rows;
    bool incomplete = false;
    for (const auto& [key, counts] : workloads.totals()) {
        if (!selection_.may_see(key.owner) || (selection_.uid && *selection_.uid != key.owner.uid) ||
            (key.cgroup && !selection_.matches_cgroup(*key.cgroup))) {
            continue;
        }
        if ((selection_.name && !key.command) || (selection_.cgroup && !key.cgroup)) {
            incomplete = true;
            continue;
        }
        if (selection_.name && selection_.name != key.command) {
            continue;
        }
        Row row;
        if (selection_.by == Grouping::user || selection_.by == Grouping::user_cgroup) {
            row.uid = key.owner.uid;
        }
        if (selection_.by == Grouping::command) {
            row.name = key.command;
            row.other = !row.name;
        } else if (selection_.by != Grouping::user) {
            row.cgroup = key.cgroup;
            row.other = !row.cgroup;
        }
        rows.try_emplace({row.uid, row.cgroup ? *row.cgroup : row.name}, row).first->second.counts += counts;
    }
    for (auto& [key, row] : rows) {
        answer.rows.push_back(std::move(row));
    }
    if (incomplete) {
        answer.notes.emplace_back(
            "Some work has been folded into \"other\", where the filter cannot find it.");
    }
}

Answer Listing::descendants(const Descendants& tree) const {
    Answer answer = frame(tree.overall());
    // A descendant in a pid namespace of its own has no number that a client in a third one could use.
    const auto add = [&](ThreadInfo thread, const std::string& command,
                         const std::vector<OwnedCounts>& parts) {
        if (pid_namespace_ && thread.local.pid_namespace != *pid_namespace_) {
            thread.local = {.pid_namespace = *pid_namespace_};
        }
        add_totals(row_of(thread, command), parts, answer);
    };
    bool withheld = tree.withheld();
    for (const auto& [key, thread] : ledger_.threads()) {
        if (tree.contains(thread.info.process)) {
            withheld = withheld || !selection_.may_see(thread.info.owner);
            add(thread.info, command_of(thread.info), thread.parts);
        }
    }
    for (const ThreadTotals& totals : tree.exited()) {
        add(totals.thread, totals.command, totals.parts);
    }
    if (tree.overflow()) {
        answer.rows.push_back({.exited = true, .other = true, .counts = *tree.overflow()});
    }
    if (withheld) {
        answer.notes.emplace_back("Threads that ran set-uid or as another user are left out.");
    }
    return answer;
}

}  // namespace cpc
