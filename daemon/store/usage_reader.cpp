#include "store/usage_reader.hpp"

#include <fmt/core.h>

namespace cpc {
namespace {

enum TaskField { process_at = 1 + count_fields, pid_at, thread_at, tid_at, name_at, is_thread_at, parent_at };

std::string select(const std::string& table, const std::string& more = {}) {
    return fmt::format("SELECT workload, {}{} FROM {} WHERE rollup = ?1", count_columns(), more, table);
}

std::string select_tasks() {
    const std::string parent = parent_columns;
    const std::string filter = " AND (?2 IS NULL OR pid = ?2)";
    return select("process_usage", ", process, pid, 0, 0, 0, 0, " + parent) + filter + " UNION ALL " +
           select("thread_usage", ", process, pid, thread, tid, name, 1, " + parent) + filter;
}

/// Keeps the buffer.
Counts& emptied(Counts& counts) {
    counts.values.clear();
    counts.marks = {};
    return counts;
}

}  // namespace

UsageReader::UsageReader(Database& database, Catalog& catalog, Detail wanted, std::optional<Pid> pid)
    : catalog_(catalog),
      wanted_(wanted),
      pid_(pid),
      tasks_(database, select_tasks()),
      packs_(database, "id BETWEEN ?1 AND ?2 AND is_usage AND coalesce(pid = ?3, 1)"),
      workloads_(database, select("workload_usage")),
      users_(database, select("user_usage")) {}

std::uint64_t UsageReader::load_workload(const Rollup& rollup, std::int64_t id) {
    Workload work = catalog_.workload(id);
    entry_.thread.owner = work.owner;
    entry_.thread.labels = late_ != nullptr && rollup.revision != 0
                               ? late_->cover(*work.cgroup, work.labels, rollup.span.end, rollup.id)
                               : work.labels;
    relabelled_ = relabelled_ || entry_.thread.labels != work.labels;
    entry_.thread.cgroup = std::move(work.cgroup);
    entry_.thread.parent_info = nullptr;
    entry_.command = std::move(work.command);
    entry_.detail = work.detail;
    return work.digest;
}

void UsageReader::load(const Rollup& rollup, const Statement& row, const Projection& projection,
                       Checksum& checksum) {
    checksum.add(load_workload(rollup, row.integer(0)), projection.add(row, 1, emptied(entry_.counts)));
}

void UsageReader::read_task_rows(const Rollup& rollup, const Projection& projection, Checksum& checksum,
                                 const Found& found) {
    for (tasks_.with(rollup.id, only_pid(rollup)); tasks_.next();) {
        load(rollup, tasks_, projection, checksum);
        entry_.detail = tasks_.integer(is_thread_at) != 0 ? Detail::thread : Detail::process;
        ThreadInfo& task = entry_.thread;
        task.process = tasks_.id<ProcessKey>(process_at);
        task.pid = tasks_.id<Pid>(pid_at);
        task.key = tasks_.id<ThreadKey>(thread_at);
        task.tid = tasks_.id<Tid>(tid_at);
        task.name = catalog_.text(wanted_ == Detail::thread ? tasks_.integer(name_at) : no_text);
        task.parent_info = catalog_.parent(parent_in(tasks_, parent_at), task.owner);
        found(tasks_.integer(0));
    }
}

void UsageReader::read_packs(const Rollup& rollup, const Projection& projection, Checksum& checksum,
                             const Found& found) {
    const std::optional<Pid> pid = only_pid(rollup);
    for (packs_.start(first_pack_id(rollup.id), last_pack_id(rollup.id), pid); packs_.next_pack();) {
        const PackKind& kind = packs_.kind();
        const std::uint64_t digest = load_workload(rollup, kind.workload);
        entry_.detail = Detail::thread;
        ThreadInfo& task = entry_.thread;
        task.name = catalog_.text(wanted_ == Detail::thread ? kind.name : no_text);
        task.parent_info = catalog_.parent(kind.parent, task.owner);
        while (packs_.next_task()) {
            task.process = packs_.process();
            task.pid = packs_.pid();
            task.key = ThreadKey{packs_.task().key};
            task.tid = packs_.task().tid;
            if (!pid || task.pid == *pid) {
                checksum.add(digest, projection.add(packs_.counts(), emptied(entry_.counts)));
                found(kind.workload);
            }
        }
    }
}

void UsageReader::read(const Rollup& rollup, const Projection& projection, const Visit& visit) {
    // In a folded rollup, a workload's entry is its total less what its threads and processes have.
    std::unordered_map<std::int64_t, Counts> in_tasks;
    if (wanted_ >= Detail::process) {
        Checksum of_tasks;
        const auto found = [&](std::int64_t workload) {
            if (rollup.folded) {
                in_tasks[workload] += entry_.counts;
            }
            visit(entry_);
        };
        read_task_rows(rollup, projection, of_tasks, found);
        read_packs(rollup, projection, of_tasks, found);
        if (!only_pid(rollup)) {
            rollup.verify(&Checksums::tasks, of_tasks);
        }
        if (!rollup.folded) {
            return;
        }
    }
    Statement& rows = wanted_ == Detail::user ? users_ : workloads_;
    Checksum of_sums;
    for (rows.with(rollup.id); rows.next();) {
        load(rollup, rows, projection, of_sums);
        if (const auto listed = in_tasks.find(rows.integer(0)); listed != in_tasks.end()) {
            entry_.counts -= listed->second;
            if (entry_.counts.zero()) {
                continue;
            }
        }
        visit(entry_);
    }
    rollup.verify(wanted_ == Detail::user ? &Checksums::users : &Checksums::workloads, of_sums);
}

}  // namespace cpc
