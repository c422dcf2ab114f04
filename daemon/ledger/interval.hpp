#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ledger/checkpoint.hpp"
#include "ledger/quality.hpp"
#include "ledger/tasks.hpp"

namespace cpc {

/// What one thread gained under one owner and in one cgroup, which `thread` names.
struct Usage {
    ThreadInfo thread;
    std::string command;  ///< its process's name
    Counts counts;
};

/// What one CPU gained. Each of the three sums is counted on its own in the kernel.
struct CoreUsage {
    Counts total;
    Counts idle;
    Counts unattributed;           ///< by threads for which the table had no room
    std::vector<Quality> quality;  ///< by column

    /// `total` less `idle`.
    Counts busy() const;
    CoreUsage& operator+=(const CoreUsage& later);
};

/// The difference of two snapshots. For each column, the sum of `usage` and of the cores' `idle` and
/// `unattributed` is the sum of the cores' `total`.
struct Interval {
    using UsageKey = std::tuple<ThreadKey, Owner, const std::string*>;

    /// By the wall clock, which may step: `end` less `start` need not be `elapsed`, nor positive.
    WallTime start;
    WallTime end;
    /// By a clock that never steps.
    Duration elapsed{};

    std::map<UsageKey, Usage> usage;  ///< only threads that ran
    std::map<Cpu, CoreUsage> cores;
    std::vector<ThreadTotals> exited_threads;
    std::vector<ProcessTotals> exited_processes;
    /// To be stored with it.
    Checkpoint checkpoint;

    CoreUsage all_cores() const;

    /// Adds to the entry with the same thread, owner and cgroup, which takes the newer description.
    void add(const Usage& gain);
    /// As `append`, but only the period and the cores.
    void add_cores(const Interval& later);
    /// Extends this interval, which may be a new one, by the one that follows it.
    void append(Interval&& later);
};

}  // namespace cpc
