#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ledger/checkpoint.hpp"
#include "ledger/fold_limits.hpp"
#include "ledger/quality.hpp"
#include "ledger/waits.hpp"

namespace cpc {

/// What one thread gained under one owner and in one cgroup, which `thread` names.
struct Usage {
    ThreadInfo thread;
    std::string command;  ///< its process's name
    Counts counts;
    /// After a fold this may be the sum of many threads, and the finer fields then mean nothing.
    Detail detail = Detail::thread;
    /// As in ThreadReading, so they are right only for a whole process.
    SharedWaits waits;
    /// The wait-time whose causes were looked for. Of any more, neither the causes nor the lengths are known.
    Count traced_ns = 0;

    /// Adds the counts and the waits.
    void add_sums(const Usage& more);
};

/// What one CPU gained. Each of the three sums is counted on its own in the kernel.
struct CoreUsage {
    Counts total;
    Counts idle;
    Counts unattributed;           ///< by threads whose user is not known
    std::vector<Quality> quality;  ///< by column

    /// `total` less `idle`.
    Counts busy() const;
    CoreUsage& operator+=(const CoreUsage& later);
};

/// The difference of two snapshots. For each column, the sum of `usage` and of the cores' `idle` and
/// `unattributed` is the sum of the cores' `total`.
struct Interval {
    /// The last two are the addresses of the path and of the labels.
    using UsageKey = std::tuple<ThreadKey, Owner, const std::string*, const std::string*>;

    /// By the wall clock, which may step: `end` less `start` need not be `elapsed`, nor positive.
    WallTime start;
    WallTime end;
    /// By a clock that never steps.
    Duration elapsed{};

    std::map<UsageKey, Usage> usage;  ///< only threads that ran
    std::map<Cpu, CoreUsage> cores;
    std::vector<ThreadTotals> exited_threads;
    std::vector<ProcessTotals> exited_processes;
    bool table_full = false;  ///< some work is known by no thread
    bool exits_lost = false;  ///< a fold has dropped some exits
    /// Stored in the same transaction as the interval.
    Checkpoint checkpoint;

    CoreUsage all_cores() const;

    /// Adds to the entry with the same thread, owner, cgroup and labels, which takes the newer description.
    void add(Usage&& gain);
    void add(const Usage& gain) { add(Usage(gain)); }
    /// Adds a separate entry, even if its key exists. Only a fold joins such entries.
    Usage& add_apart(const Usage& entry);
    /// Adds only the period and the cores of the interval that follows this one.
    void add_cores(const Interval& later);
    /// Extends this interval, which may be a new one, by the one that follows it.
    void append(Interval&& later);

    /// Gives up detail. The sums by every kind of key that is within its limit stay exact. True if any work
    /// has lost a key. `node` is the setting node-cgroup.
    bool fold(const FoldLimits& limits, Lifetimes* lifetimes = nullptr, std::string_view node = {});
    /// Folds an interval that has grown large while it waits for the store.
    void limit_memory(std::string_view node = {});
};

}  // namespace cpc
