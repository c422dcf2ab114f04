#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ledger/interval.hpp"
#include "ledger/snapshot.hpp"
#include "ledger/workloads.hpp"

namespace cpc {

struct ProcessBirth {
    ProcessKey process;
    ProcessKey parent;
};

/// What one snapshot changed.
struct Advance {
    Interval interval;
    std::vector<ProcessBirth> born;
};

/// Turns snapshots into intervals, and keeps the totals of all that is alive.
class Ledger {
public:
    struct LiveThread {
        ThreadInfo info;
        std::uint32_t sequence = 0;
        std::vector<OwnedCounts> parts;
    };

    /// Counting began at `origin`, whose readings are all zero.
    Ledger(Layout layout, WallTime origin, Duration origin_uptime);

    Advance advance(const Snapshot& snapshot);

    const Layout& layout() const { return layout_; }
    const std::unordered_map<ThreadKey, LiveThread>& threads() const { return threads_; }
    const std::unordered_map<ProcessKey, ProcessTotals>& processes() const { return processes_; }
    const Workloads& workloads() const { return workloads_; }
    /// The period and the cores since the origin. It has no usage and no exits.
    const Interval& overall() const { return overall_; }
    /// The marks of all cores in the latest interval.
    const Marks& marks() const { return marks_; }
    std::uint64_t exited_threads() const { return exited_threads_; }

private:
    void book_core(const CoreReading& reading, Interval& interval);
    void describe(const ThreadReading& reading, Advance& advance);
    void book_thread(const ThreadReading& reading, Interval& interval);
    void retire(ThreadKey key, Interval& interval);
    Counts difference(const Readings& now, const Readings& before) const;

    Layout layout_;
    Duration uptime_;
    Interval overall_;
    Marks marks_;
    std::uint64_t exited_threads_ = 0;
    std::map<Cpu, CoreReading> last_cores_;
    std::unordered_map<std::uint32_t, Readings> last_readings_;
    std::unordered_map<ThreadKey, LiveThread> threads_;
    std::unordered_map<ProcessKey, ProcessTotals> processes_;
    Workloads workloads_;
};

}  // namespace cpc
