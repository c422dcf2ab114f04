#include <fmt/core.h>

#include <map>
#include <utility>

#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/queries.hpp"
#include "store/stored_labels.hpp"

namespace cpc {
namespace {

/// The positions of the columns in `select_exits`.
namespace at {
enum {
    key,
    uid,
    restricted,
    layout,
    workload,
    process,
    pid,
    tid,
    name,
    cpu,
    threads,
    rollup,
    ended,
    parent,
    counts = parent + parent_fields
};
}

std::string select_exits(bool of_threads) {
    return fmt::format(
        "SELECT {0}, uid, restricted, layout, workload, process, pid, {1}, rollup, ended_ns, {2}, {3} FROM "
        "{0}_exit "
        "WHERE boot = (SELECT id FROM boot WHERE uuid = CAST(?1 AS TEXT)) AND (?2 IS NULL OR pid = ?2) "
        "ORDER BY 1",
        of_threads ? "thread" : "process", of_threads ? "tid, name, cpu, NULL" : "pid, 0, NULL, threads",
        of_threads ? "NULL, NULL, NULL" : parent_columns, count_columns());
}

template <class Id>
std::optional<Id> id_if_set(const Statement& row, int column) {
    return row.null(column) ? std::nullopt : std::optional(row.id<Id>(column));
}

}  // namespace

void read_exits(Database& database, const StoreOptions& options, const Selection& selection,
                const std::unordered_set<std::uint64_t>& listed, Answer& answer) {
    std::map<std::int64_t, Projection> projections;
    for (const auto& [id, stored] : read_layouts(database)) {
        projections.try_emplace(id, stored, options.layout);
    }
    if (Statement(database, "SELECT exits_lost FROM boot WHERE uuid = CAST(? AS TEXT)")
            .with(options.boot_id)
            .first() == 1) {
        answer.note(
            "The records of some earlier exits are no longer kept (keep-exits, max-disk). History still has "
            "their counts.");
    }

    Aggregator rows(selection, options.layout);
    rows.reopen(answer);
    Catalog catalog(database);
    const LateLabels late = read_late_labels(database, options.node_cgroup);
    Statement part(database, select_exits(selection.by.detail() == Detail::thread));
    // A task has a part for each owner that it has had, and its parts come one after another.
    std::optional<Row> task;
    for (part.with(options.boot_id, selection.pid); part.next();) {
        if (task && task->work.thread != part.id<ThreadKey>(at::key)) {
            rows.add_whole(*std::exchange(task, std::nullopt));
        }
        const Workload last = catalog.workload(part.integer(at::workload));
        if (listed.contains(part.id<std::uint64_t>(at::key)) || !selection.may_see(last.owner) ||
            !selection.may_see({part.id<Uid>(at::uid), part.integer(at::restricted) != 0})) {
            continue;
        }
        if (!task) {
            task.emplace().work = {
                .detail = Detail::thread,
                .cpu = id_if_set<Cpu>(part, at::cpu),
                .exited = true,
                .uid = last.owner.uid,
                .command = last.command,
                .process = part.id<ProcessKey>(at::process),
                .pid = part.id<Pid>(at::pid),
                .threads = id_if_set<std::uint64_t>(part, at::threads),
                .parent = selection.parent_to_show(catalog.parent(part, at::parent, last.owner).get()),
                .thread = part.id<ThreadKey>(at::key),
                .tid = part.id<Tid>(at::tid),
                .name = catalog.text(part.integer(at::name))};
            selection.place(
                task->work, last.cgroup,
                late.cover(*last.cgroup, last.labels, part.time(at::ended), part.integer(at::rollup)));
        }
        projections.at(part.integer(at::layout)).add(part, at::counts, task->counts);
    }
    if (task) {
        rows.add_whole(std::move(*task));
    }
    rows.finish(answer);
}

}  // namespace cpc
