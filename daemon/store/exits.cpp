#include <map>

#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/queries.hpp"

namespace cpc {
namespace {

enum Field { key, uid, restricted, layout, workload, process, pid, tid, name, cpu, threads, counts };

std::string select_exits(Grouping by) {
    const bool thread = by == Grouping::thread;
    return std::string(
               thread ? "SELECT thread, uid, restricted, layout, workload, process, pid, tid, name, cpu, 0, "
                      : "SELECT process, uid, restricted, layout, workload, process, pid, pid, 0, NULL, "
                        "threads, ") +
           count_columns() + (thread ? " FROM thread_exit" : " FROM process_exit") +
           " WHERE boot = (SELECT id FROM boot WHERE uuid = CAST(?1 AS TEXT)) AND (?2 IS NULL OR pid = ?2)"
           " ORDER BY 1";
}

}  // namespace

Answer read_exits(Database& database, const StoreOptions& options, const Selection& selection) {
    const bool by_thread = selection.by == Grouping::thread;
    if (!by_thread && selection.by != Grouping::process) {
        throw Error("list what has exited", "only threads and processes exit", EINVAL);
    }
    std::map<std::int64_t, Projection> projections;
    for (const auto& [id, stored] : read_layouts(database)) {
        projections.try_emplace(id, stored, options.layout);
    }
    Answer answer;
    if (Statement(database, "SELECT exits_lost FROM boot WHERE uuid = CAST(? AS TEXT)")
            .with(options.boot_id)
            .first() == 1) {
        answer.notes.emplace_back(
            "The records of some earlier exits are no longer kept (keep-exits, max-disk). History still has "
            "their counts.");
    }
    Catalog catalog(database);
    Statement part(database, select_exits(selection.by));
    std::optional<std::int64_t> last_key;
    for (part.with(options.boot_id, selection.pid); part.next();) {
        const Workload& last = catalog.workload(part.integer(workload));
        const ThreadInfo task{.key = part.id<ThreadKey>(key),
                              .process = part.id<ProcessKey>(process),
                              .tid = part.id<Tid>(tid),
                              .pid = part.id<Pid>(pid),
                              .name = by_thread ? catalog.text(part.integer(name)) : last.command,
                              .owner = last.owner,
                              .cgroup = last.cgroup};
        if (!selection.matches(task, last.command) ||
            !selection.may_see({part.id<Uid>(uid), part.integer(restricted) != 0})) {
            continue;
        }
        if (last_key != part.integer(key)) {
            last_key = part.integer(key);
            Row& row = add_row(answer, selection);
            describe_task(row, selection.by, task, last.command);
            row.exited = true;
            if (!by_thread) {
                row.threads = part.id<std::uint64_t>(threads);
            } else if (!part.null(cpu)) {
                row.cpu = part.id<Cpu>(cpu);
            }
        }
        projections.at(part.integer(layout)).add(part, counts, answer.rows.back().counts);
    }
    return answer;
}

}  // namespace cpc
