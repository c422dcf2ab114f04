#include "ledger/listing.hpp"

#include <utility>

namespace cpc {

Listing::Listing(const Ledger& ledger, Selection selection, std::optional<std::uint32_t> pid_namespace)
    : ledger_(ledger), selection_(std::move(selection)), pid_namespace_(pid_namespace) {}

Answer Listing::empty_answer(const Interval& interval) const {
    const auto chosen = selection_.cpu ? interval.cores.find(*selection_.cpu) : interval.cores.end();
    CoreUsage all = chosen != interval.cores.end() ? chosen->second : interval.all_cores();
    Answer answer = {.period = {interval.start, interval.end},
                     .elapsed = interval.elapsed,
                     .layout = ledger_.layout(),
                     .quality = std::move(all.quality)};
    answer.quality.resize(answer.layout.size());
    if (interval.table_full && (selection_.by.lists_tasks() || !all.unattributed.zero())) {
        answer.note("The thread table was full, so some work is in no thread's row. Raise max-threads.");
    }
    if (!selection_.viewer) {
        answer.unattributed = std::move(all.unattributed);
    }
    return answer;
}

std::optional<Work> Listing::describe(const ThreadInfo& thread, const std::string& command,
                                      const ProcessTotals* live) const {
    if (!selection_.may_see(thread.owner) ||
        (pid_namespace_ && thread.local.pid_namespace != *pid_namespace_)) {
        return std::nullopt;
    }
    Work work = selection_.work_of(thread, command);
    const ParentInfo* parent = live != nullptr ? live->parent.get() : thread.parent_info.get();
    if (live != nullptr) {
        selection_.place(work, thread.cgroup, ledger_.labels().of(thread.cgroup));
        work.parent = selection_.parent_to_show(parent);
    }
    work.exited = thread.ended.has_value();
    if (pid_namespace_) {
        work.tid = thread.local.tid;
        work.pid = thread.local.pid;
        work.parent = work.parent && parent->local.pid_namespace == *pid_namespace_
                          ? std::make_shared<const Parent>(Parent{parent->local.pid, work.parent->name})
                          : nullptr;
    }
    return work;
}

std::optional<Work> Listing::describe(const Ledger::LiveThread& thread) const {
    const ProcessTotals& process = ledger_.processes().at(thread.info.process);
    return describe(thread.info, process.leader.name, &process);
}

std::optional<Work> Listing::describe(const ProcessTotals& process) const {
    auto work = describe(process.leader, process.leader.name, process.live_threads != 0 ? &process : nullptr);
    if (work) {
        work->exited = process.live_threads == 0;
        work->threads = process.live_threads == 0 ? process.threads : process.live_threads;
    }
    return work;
}

void Listing::add_task(std::optional<Work> task, const std::vector<OwnedCounts>& parts,
                       Aggregator& rows) const {
    if (task) {
        rows.add_whole({.work = std::move(*task), .counts = selection_.visible(parts)});
    }
}

void Listing::add_process(Row process, const std::vector<CgroupCounts>& apart, Aggregator& rows) const {
    if (apart.empty() || !by_cgroup_) {
        rows.add_whole(std::move(process));
        return;
    }
    for (const CgroupCounts& part : apart) {
        if (selection_.may_see(part.owner)) {
            Row row = {.work = process.work, .counts = part.counts};
            selection_.place(row.work, part.cgroup, ledger_.labels().of(part.cgroup));
            rows.add(row);
            process.counts -= part.counts;
        }
    }
    rows.add(process);
}

void Listing::add_processes(const std::vector<const Interval*>& recent, Aggregator& rows) const {
    std::unordered_map<ProcessKey, std::vector<CgroupCounts>> apart;
    if (by_cgroup_) {
        for (const auto& [key, thread] : ledger_.threads()) {
            if (is_apart(thread.info, ledger_.processes().at(thread.info.process).leader)) {
                for (const OwnedCounts& part : thread.parts) {
                    apart[thread.info.process].push_back({thread.info.cgroup, part.owner, part.counts});
                }
            }
        }
    }
    const auto add = [&](const ProcessTotals& process) {
        auto live = apart.extract(process.leader.process);
        std::vector<CgroupCounts> parts = live ? std::move(live.mapped()) : std::vector<CgroupCounts>{};
        parts.insert(parts.end(), process.exited_apart.begin(), process.exited_apart.end());
        if (auto work = describe(process)) {
            add_process({.work = std::move(*work), .counts = selection_.visible(process.parts)}, parts, rows);
        }
    };
    for (const auto& [key, process] : ledger_.processes()) {
        add(process);
    }
    for (const Interval* interval : recent) {
        std::ranges::for_each(interval->exited_processes, add);
    }
}

void Listing::add_workloads(Aggregator& rows) const {
    for (const auto& [path, cgroup] : ledger_.workloads().cgroups()) {
        for (const auto& [key, total] : cgroup.totals) {
            if (selection_.may_see(key.owner)) {
                Row row = {
                    .work = {.detail = key.command ? Detail::command : Detail::cgroup,
                             .uid = uid_of(key.owner),
                             .removed = cgroup.removal ? std::optional(cgroup.removal->time) : std::nullopt,
                             .command = key.command.value_or("")},
                    .counts = total.counts};
                selection_.place(row.work, cgroup.path, key.labels);
                rows.add(row);
            }
        }
    }
}

Answer Listing::totals(const std::vector<const Interval*>& recent) const {
    if (selection_.by.of_cores()) {
        return cores(ledger_.overall());
    }
    Answer answer = empty_answer(ledger_.overall());
    Aggregator rows(selection_, answer.layout);
    if (selection_.by.detail() == Detail::thread) {
        rows.reserve(selection_.viewer ? 0 : ledger_.threads().size());
        for (const auto& [key, thread] : ledger_.threads()) {
            add_task(describe(thread), thread.parts, rows);
        }
        for (const Interval* interval : recent) {
            for (const ThreadTotals& exit : interval->exited_threads) {
                add_task(describe(exit.thread, exit.command), exit.parts, rows);
            }
        }
    } else if (selection_.by.detail() == Detail::process) {
        add_processes(recent, rows);
    } else {
        rows.gather([&] { add_workloads(rows); });
    }
    for (const Interval* interval : recent) {
        if (interval->exits_lost) {
            answer.note("Some exits were dropped while the database could not be written.");
        }
    }
    rows.finish(answer);
    return answer;
}

std::unordered_set<std::uint64_t> Listing::task_keys(const std::vector<const Interval*>& recent) const {
    std::unordered_set<std::uint64_t> keys;
    const auto add = [&](const ThreadInfo& thread) {
        keys.insert(selection_.by.detail() == Detail::thread ? raw(thread.key) : raw(thread.process));
    };
    for (const auto& [key, thread] : ledger_.threads()) {
        add(thread.info);
    }
    for (const Interval* interval : recent) {
        for (const ThreadTotals& exit : interval->exited_threads) {
            add(exit.thread);
        }
        for (const ProcessTotals& exit : interval->exited_processes) {
            add(exit.leader);
        }
    }
    return keys;
}

Answer Listing::cores(const Interval& interval) const {
    Answer answer = empty_answer(interval);
    Aggregator rows(selection_, answer.layout);
    for (const auto& [cpu, core] : interval.cores) {
        rows.add({.work = selection_.work_of_core(cpu), .counts = core.busy(), .idle = core.idle});
    }
    rows.finish(answer);
    return answer;
}

Answer Listing::descendants(const Descendants& tree) const {
    Answer answer = empty_answer(tree.overall());
    Aggregator rows(selection_, answer.layout);
    // A descendant in a pid namespace of its own has no number that a client in a third one could use.
    const auto add = [&](ThreadInfo thread, const std::string& command,
                         const std::vector<OwnedCounts>& parts) {
        if (pid_namespace_ && thread.local.pid_namespace != *pid_namespace_) {
            thread.local = {.pid_namespace = *pid_namespace_};
        }
        add_task(describe(thread, command), parts, rows);
    };
    bool withheld = tree.withheld();
    for (const auto& [key, thread] : ledger_.threads()) {
        if (tree.contains(thread.info.process)) {
            withheld = withheld || !selection_.may_see(thread.info.owner);
            add(thread.info, ledger_.processes().at(thread.info.process).leader.name, thread.parts);
        }
    }
    for (const ThreadTotals& totals : tree.exited()) {
        add(totals.thread, totals.command, totals.parts);
    }
    if (tree.overflow()) {
        rows.add({.work = {.exited = true}, .counts = *tree.overflow()});
    }
    rows.finish(answer);
    if (withheld) {
        answer.note("Threads that ran set-uid or as another user are left out.");
    }
    return answer;
}

}  // namespace cpc
