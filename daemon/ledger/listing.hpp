#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "ledger/answer.hpp"
#include "ledger/descendants.hpp"
#include "ledger/ledger.hpp"
#include "ledger/selection.hpp"

namespace cpc {

/// Makes answers from the ledger, as one client may see them. A thread or process is listed and filtered
/// under its latest name, user and cgroup.
class Listing {
public:
    /// With `pid_namespace`, only the tasks that live in that namespace are listed, by their numbers there.
    Listing(const Ledger& ledger, Selection selection, std::optional<std::uint32_t> pid_namespace);

    /// Totals since counting began. The tasks are the live ones, and those that exited in `recent`.
    Answer totals(const std::vector<const Interval*>& recent = {}) const;
    /// The keys of all the threads, or else processes, from which `totals` chooses its rows.
    std::unordered_set<std::uint64_t> task_keys(const std::vector<const Interval*>& recent) const;
    Answer cores(const Interval& interval) const;
    Answer descendants(const Descendants& tree) const;

    /// An answer with the interval's period, quality and unattributed work, and no rows yet.
    Answer empty_answer(const Interval& interval) const;
    /// Empty if the client may not see the task, or has no number for it. `live` is its process, unless the
    /// task has exited.
    std::optional<Work> describe(const ThreadInfo& thread, const std::string& command,
                                 const ProcessTotals* live = nullptr) const;
    std::optional<Work> describe(const Ledger::LiveThread& thread) const;
    std::optional<Work> describe(const ProcessTotals& process) const;
    /// Adds a process. If the query tells cgroups apart, the counts in `apart` go under their own cgroups.
    void add_process(Row process, const std::vector<CgroupCounts>& apart, Aggregator& rows) const;

    const Ledger& ledger() const { return ledger_; }
    const Selection& selection() const { return selection_; }

private:
    void add_task(std::optional<Work> task, const std::vector<OwnedCounts>& parts, Aggregator& rows) const;
    void add_processes(const std::vector<const Interval*>& recent, Aggregator& rows) const;
    void add_workloads(Aggregator& rows) const;

    const Ledger& ledger_;
    Selection selection_;
    std::optional<std::uint32_t> pid_namespace_;
    bool by_cgroup_ = selection_.tells_cgroups_apart();
};

}  // namespace cpc
