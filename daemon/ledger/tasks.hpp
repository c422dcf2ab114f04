#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/units.hpp"
#include "model/layout.hpp"
#include "model/work.hpp"

namespace cpc {

/// A cgroup v2 path, as bytes. Shared, because thousands of threads have the same one. Never null.
using CgroupPath = SharedText;

/// Whom a slice is booked to.
struct Owner {
    Uid uid{};                ///< the real uid
    bool restricted = false;  ///< ran with more privilege than `uid` has, so `uid` may not see it

    auto operator<=>(const Owner&) const = default;
};

/// Stands for all the users whose work has been folded together. No task can have this uid.
inline constexpr Owner folded_users = {Uid{UINT32_MAX}, true};

/// A thread's numbers in its own, innermost pid namespace.
struct LocalIds {
    std::uint32_t pid_namespace = 0;  ///< inode number
    Tid tid{};
    Pid pid{};

    bool operator==(const LocalIds&) const = default;
};

/// A process's parent, as it was when the process was first seen.
struct ParentInfo {
    Pid pid{};
    LocalIds local;
    std::string name;
    Owner owner;
};

/// What a thread is at one moment. `tid` and `pid` are those of the daemon's pid namespace.
struct ThreadInfo {
    ThreadKey key{};
    ProcessKey process{};
    ProcessKey parent{};  ///< the process's parent when the thread was first seen
    Tid tid{};
    Pid pid{};
    LocalIds local;
    bool leader = false;           ///< the process goes by this thread's name
    bool threaded_cgroup = false;  ///< other threads of the process may be in other cgroups
    std::string name;
    Owner owner;
    CgroupPath cgroup;
    std::optional<Cpu> cpu;  ///< where it last ran
    WallTime started;
    std::optional<WallTime> ended;

    // The ledger adds these two to the gains and exits that it gives out. Either may be null.
    SharedText labels;  ///< those of `cgroup` at the time, packed
    std::shared_ptr<const ParentInfo> parent_info;
};

/// The part of a lifetime's counts that was booked to one owner.
struct OwnedCounts {
    Owner owner;
    Counts counts;
};

/// The part of a process's counts that its threads in one cgroup have.
struct CgroupCounts {
    CgroupPath cgroup;
    Owner owner;
    Counts counts;
};

/// A thread's totals since counting began. Nearly always there is one part.
struct ThreadTotals {
    ThreadInfo thread;
    std::string command;  ///< its process's name
    std::vector<OwnedCounts> parts;
};

/// A process's totals since counting began, its exited threads included.
struct ProcessTotals {
    /// The leader as last seen, or another thread until the leader is known. `ended` is the process's end.
    ThreadInfo leader;
    std::uint64_t threads = 0;  ///< live and exited
    std::uint64_t live_threads = 0;
    std::vector<OwnedCounts> parts;
    /// What of `parts` is from threads that exited apart from the leader.
    std::vector<CgroupCounts> exited_apart;
    std::shared_ptr<const ParentInfo> parent;
    std::optional<WallTime> latest_exit;  ///< of its threads, which are not booked in the order of their ends
};

/// Adds a gain to the part of its owner.
inline void book_to_owner(std::vector<OwnedCounts>& parts, const Owner& owner, const Counts& gain) {
    const auto part = std::ranges::find(parts, owner, &OwnedCounts::owner);
    if (part == parts.end()) {
        parts.push_back({owner, gain});
    } else {
        part->counts += gain;
    }
}

/// Whether a thread has been placed in another cgroup than its process's leader, as a virtual machine's are.
inline bool is_apart(const ThreadInfo& thread, const ThreadInfo& leader) {
    return (thread.threaded_cgroup || leader.threaded_cgroup) && thread.cgroup != leader.cgroup;
}

}  // namespace cpc
