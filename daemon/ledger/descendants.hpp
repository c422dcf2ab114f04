#pragma once

#include <map>
#include <unordered_set>
#include <vector>

#include "ledger/ledger.hpp"
#include "ledger/selection.hpp"

namespace cpc {

/// Follows the processes that one process starts from now on, and all of theirs. Parents are those at
/// birth, so an orphan stays in the tree.
class Descendants {
public:
    /// Keeps at most `most_rows` exited threads, and only those that `selection` matches.
    Descendants(ProcessKey root, Selection selection, std::size_t most_rows);

    void follow(const Advance& advance);
    /// Changes `most_rows`. Rows that are already kept stay.
    void keep_at_most(std::size_t rows) { most_rows_ = rows; }

    bool contains(ProcessKey process) const { return process != root_ && members_.contains(process); }
    const Selection& selection() const { return selection_; }
    const std::vector<ThreadTotals>& exited() const { return exited_; }
    /// The sum of the exited threads that there was no room for.
    const std::optional<Counts>& overflow() const { return overflow_; }
    /// The work of the whole tree. An entry is of one process, or has less detail if there were several.
    const std::map<Holder, Usage>& workloads() const { return workloads_; }
    /// Whether a thread was left out because the selection's viewer may not see it.
    bool withheld() const { return withheld_; }
    /// The period and the cores since the start.
    const Interval& overall() const { return overall_; }

private:
    void add_work(const Usage& gain);
    void admit(const std::vector<ProcessBirth>& born);

    ProcessKey root_;
    Selection selection_;
    std::size_t most_rows_;
    std::unordered_set<ProcessKey> members_;
    std::vector<ProcessBirth> unplaced_;  ///< born in the last snapshot, to a parent that is not a member
    std::vector<ProcessKey> departed_;    ///< members that exited in the last snapshot
    std::vector<ThreadTotals> exited_;
    std::optional<Counts> overflow_;
    std::map<Holder, Usage> workloads_;
    bool withheld_ = false;
    Interval overall_;
};

}  // namespace cpc
