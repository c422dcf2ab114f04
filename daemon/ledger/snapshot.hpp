#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ledger/waits.hpp"

namespace cpc {

inline constexpr std::size_t max_events = 8;
inline constexpr std::size_t max_columns = builtin_columns + 1 + 2 * max_events;

/// Cumulative values by column, from zero when counting began. They wrap at 2^64.
using Readings = std::array<std::uint64_t, max_columns>;

/// One thread under one owner and in one cgroup. A change of either ends the reading and starts another.
struct ThreadReading {
    /// Identifies the reading. A slot may be reused after a `final` reading.
    std::uint32_t slot = 0;
    /// Numbers the readings of one thread.
    std::uint32_t sequence = 0;
    /// Nothing more will be added. The thread has exited if `thread.ended` is set too.
    bool final = false;
    ThreadInfo thread;
    Readings counts{};
    /// A cgroup that is made later has a higher id.
    std::uint64_t cgroup_id = 0;
    /// A bit for each raw column that has left out some of the thread's work since its last reading.
    std::uint64_t partial = 0;
    /// Since the last snapshot, and not cumulative. One reading may have those of all threads of its process
    /// that have its owner and cgroup.
    SharedWaits waits;
};

struct RemovedCgroup {
    std::uint64_t id = 0;
    CgroupPath path;
};

/// Why an event is not on a counter all of the time.
struct NotCountingReason {
    bool paused = false;
    std::string reason;
};

struct CoreReading {
    Cpu cpu{};
    Readings total{};
    Readings idle{};
    Readings unattributed{};
    Readings estimated_ns{};  ///< off the counter, and made up for by scaling
    Readings missed_ns{};     ///< not counted
    Readings guest_ns{};      ///< not counted either, which only the threads of virtual machines lack
    /// Why each column missed time since the last snapshot, if it did.
    std::array<NotCountingReason, std::tuple_size_v<Readings>> not_counting;
};

/// All readings at one cut. Threads whose reading has not changed since the last one may be left out.
struct Snapshot {
    WallTime time;
    Duration uptime{};  ///< by a clock that never steps
    std::vector<CoreReading> cores;
    std::vector<ThreadReading> threads;
    /// Sums of threads for which the table had no room. They are final, and have only an owner, a cgroup and
    /// a CPU.
    std::vector<ThreadReading> overflow;
    /// These may repeat earlier ones. Paths past `longest_plain_path` are left out.
    std::vector<RemovedCgroup> removed_cgroups;
    bool removals_missed = false;
    /// Numbers the cuts.
    std::uint64_t epoch = 0;
    /// Set only in the first snapshot after a restart, which lists every reading that the source still has.
    /// This field is the sum of the final readings that the source has already freed.
    std::optional<Readings> released;
};

}  // namespace cpc
