#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.hpp"
#include "base/ids.hpp"
#include "model/counts.hpp"

namespace cpc {

/// Bytes that many threads or rows have in common, such as a cgroup's path.
using SharedText = std::shared_ptr<const std::string>;

/// Null reads as empty.
inline std::string_view view_of(const SharedText& text) {
    return text ? std::string_view(*text) : std::string_view();
}

/// The process that started another, as it was then.
struct Parent {
    Pid pid{};
    std::optional<std::string> name;  ///< empty if the reader may not see it
};

/// How much of some work ran in containers, whose uids need not mean the host's users.
enum class InContainers : std::uint8_t { none, some, all };

/// The finest key that is known of some work. All coarser keys are known too. Folding lowers the detail. The
/// numbers from `user` up are stored in cpc.db.
enum class Detail { none = -1, user, cgroup, command, process, thread };

/// Says whose some counts are. Members that are finer than `detail` mean nothing.
struct Work {
    Detail detail = Detail::none;

    // Any detail.
    SharedText host;         ///< only in a fleet
    std::optional<Cpu> cpu;  ///< a core's number, or where a live thread last ran
    SharedText core_kind;
    std::optional<bool> exited;

    // Detail::user. In a fleet a user is known by name, and has a uid only if all hosts agree on it.
    std::optional<Uid> uid;
    SharedText user_name;
    InContainers in_containers = InContainers::none;

    // Detail::cgroup and Detail::command.
    SharedText cgroup;
    SharedText labels;                ///< packed, as labels.hpp says; null if there are none
    std::uint32_t cgroup_root = 0;    ///< where in the path its form begins
    std::optional<WallTime> removed;  ///< only in live totals
    std::string command;

    // Detail::process. A process's or thread's key is unique within its boot.
    std::int64_t boot = 0;
    ProcessKey process{};
    Pid pid{};
    std::optional<std::uint64_t> threads;
    std::shared_ptr<const Parent> parent;

    // Detail::thread.
    ThreadKey thread{};
    Tid tid{};
    std::string name;
};

/// Why a row's work has waited. The four causes add up to its wait-time.
struct WaitSummary {
    Count own_ns = 0, neighbour_ns = 0, throttled_ns = 0, unknown_ns = 0;
    Count other_users_ns = 0;  ///< the part of `neighbour_ns` whose holders the reader may not see
    /// Upper bounds. Empty if too much of the waits was not stored.
    std::optional<std::uint64_t> p99_ns, longest_ns;
    /// The neighbour that has caused the most, if one is known.
    std::optional<Work> culprit;
    Count culprit_ns = 0;
    /// The name of the process, where the filters have chosen just one.
    std::optional<std::string> command;
};

/// Some work with its counts: a row of an answer, or a part that is added to one.
struct Row {
    enum class Kind {
        keyed,         ///< has every key that was asked for
        folded,        ///< the sum of work that has lost one of those keys
        rest,          ///< the sum of the rows that a limit left out
        unattributed,  ///< work that was booked to no thread
    };

    Kind kind = Kind::keyed;
    Work work;
    std::optional<Span> step;
    Counts counts;  ///< for a core, those of its busy time
    Counts idle;
    /// The charge of Query::rank_by, weighted by its age.
    double decayed = 0;
    /// Kind::rest: how many rows it sums.
    std::uint64_t omitted = 0;
    /// With Query::sum_exited: how many tasks it sums.
    std::uint64_t exited_threads = 0;
    std::uint64_t exited_processes = 0;
    /// Of a task's parts, the last with the highest precedence gives the row its name, user and cgroup.
    std::int64_t precedence = 0;
    std::shared_ptr<const WaitSummary> waits;
};

}  // namespace cpc
