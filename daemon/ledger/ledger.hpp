#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ledger/cgroup_paths.hpp"
#include "ledger/checkpoint_log.hpp"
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

/// Identifies the kernel state that a checkpoint belongs to, and the last epoch that it has booked.
struct Bookmark {
    std::uint64_t state_id = 0;
    std::uint64_t epoch = 0;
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

    Ledger(const Ledger&) = delete;
    Ledger& operator=(const Ledger&) = delete;

    Advance advance(const Snapshot& snapshot);

    /// Empty unless the checkpoint is whole and in this release's format.
    static std::optional<Bookmark> bookmark_of(const Checkpoint& checkpoint);
    /// Loads a checkpoint, which may be empty, and starts tracking changes. Call it before `advance`.
    void restore(const Checkpoint& checkpoint);
    /// The changes since the last call. It is the whole state if that is asked for, if there is no log yet,
    /// and when the log has grown long. Call `restore` first.
    Checkpoint take_checkpoint(std::uint64_t state_id, bool whole, const CheckpointRoom& room = {});
    std::uint64_t epoch() const { return epoch_; }

    /// The sum of a thread's readings before the one in `slot`, by owner. Empty unless the reading in `slot`
    /// is the thread's latest in the ledger.
    std::optional<std::vector<OwnedCounts>> before_reading(std::uint32_t slot, ThreadKey thread,
                                                           std::uint32_t sequence) const;

    /// Call it before `advance`.
    void restore_labels(const LabelsBySubject& stored, std::string node, std::size_t room) {
        labels_.restore(stored, std::move(node), room);
    }
    /// The values hold from the latest snapshot on, and first values also cover the live totals. Throws
    /// Error.
    LabelUpdate set_labels(const LabelsBySubject& values);
    const LabelTable& labels() const { return labels_; }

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
    struct LastReading {
        ThreadKey thread{};
        std::uint32_t sequence = 0;
        CountList counts;  ///< those columns of the Readings that the layout has

        Readings readings() const;
        void advance(const Counts& gain);
    };

    class CheckpointWriter;
    class CheckpointReader;

    std::vector<ThreadKey> book_vanished(const Snapshot& snapshot, Interval& interval);
    /// The first checkpoint is whole, so it needs no changes.
    bool logs_changes() const { return log_ && log_->parts != 0; }
    void note_change(std::uint32_t slot, const ThreadInfo& thread);
    void note_change(ProcessKey process);
    void note_gain(const ThreadReading& reading, const Counts& gain, bool first_seen);
    void add_finished(const Readings& counts);
    void finish_reading(std::uint32_t slot);
    void book_core(const CoreReading& reading, Interval& interval);
    void book_threads(const Snapshot& snapshot, Advance& advance);
    void update_identity(const ThreadReading& reading, Advance& advance);
    void update_process(const ThreadInfo& info, bool born, Advance& advance);
    void note_parent(const ProcessBirth& birth);
    ThreadInfo interned(const ThreadInfo& thread);
    /// The thread as a gain or an exit has it.
    ThreadInfo as_booked(const ThreadInfo& thread, const ProcessTotals* process);
    SharedWaits as_booked(const SharedWaits& waits);
    /// `traced`: the reading has the causes of all its new waits, as the first after a restart may not.
    void book_thread(const ThreadReading& reading, bool traced, Interval& interval);
    void book_whole_life(const ThreadReading& reading, bool traced, Interval& interval);
    Marks marks_for(const ThreadReading& reading, const Counts& gain, const Interval& interval) const;
    /// Books a gain to all but its thread. `booked` is the thread `as_booked`.
    void book_gain(const ThreadReading& reading, ThreadInfo&& booked, Counts&& gain, bool traced,
                   ProcessTotals& process, Interval& interval);
    void book_overflow(const ThreadReading& reading, Interval& interval);
    void forget_the_dead(const Snapshot& snapshot);
    void retire(ThreadKey key, Interval& interval);
    /// Completes the interval's latest exit. Ends the process too, if that was its last thread.
    void book_exit(ProcessTotals& process, Interval& interval);
    Counts difference(const Readings& now, const Readings& before) const;

    Layout layout_;
    Duration uptime_;
    Interval overall_;
    Marks marks_;
    std::uint64_t exited_threads_ = 0;
    std::map<Cpu, CoreReading> last_cores_;
    std::unordered_map<std::uint32_t, LastReading> last_readings_;
    /// The sum of all final readings.
    Readings finished_{};
    std::uint64_t epoch_ = 0;
    std::optional<CheckpointLog> log_;
    CgroupPaths cgroups_;
    std::unordered_map<ThreadKey, LiveThread> threads_;
    std::unordered_map<ProcessKey, ProcessTotals> processes_;
    LabelTable labels_{cgroups_};
    Workloads workloads_{cgroups_, labels_};
};

}  // namespace cpc
