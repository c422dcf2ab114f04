#pragma once

#include <cerrno>
#include <cstddef>

#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cpc {

/// Store::history and Store::exited, on the calling thread and within its transaction. They throw Error.
Answer read_history(Database& database, const Layout& layout, const Selection& selection,
                    const HistoryPeriod& period);
Answer read_exits(Database& database, const StoreOptions& options, const Selection& selection);

inline Row& add_row(Answer& answer, const Selection& selection) {
    if (answer.rows.size() >= selection.most_rows) {
        throw Error("answer", "there are more than " + std::to_string(selection.most_rows) + " rows", E2BIG,
                    "Add a filter, or ask for a shorter period, a longer step or a coarser grouping.");
    }
    return answer.rows.emplace_back();
}

/// Sets the fields that live and stored rows of threads, or else of processes, have in common.
inline void describe_task(Row& row, Grouping by, const ThreadInfo& task, const std::string& command) {
    row.process = task.process;
    row.pid = task.pid != Pid{} ? std::optional(task.pid) : std::nullopt;
    row.uid = task.owner.uid;
    row.cgroup = task.cgroup;
    row.name = by == Grouping::thread ? task.name : command;
    if (by == Grouping::thread) {
        row.thread = task.key;
        row.tid = task.tid != Tid{} ? std::optional(task.tid) : std::nullopt;
        row.command = command;
    }
}

}  // namespace cpc
