#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/tasks.hpp"

namespace cpc {

enum class Grouping { thread, process, core, user, cgroup, command, user_cgroup };

/// What a query asks for, and what its author may see. Filters that are set must all match. With
/// Grouping::core only `cpu` may be set, and with the others it may not.
struct Selection {
    Grouping by = Grouping::thread;
    /// With Grouping::core: the cores are then summed by their kind.
    bool by_kind = false;
    /// Set for an ordinary user, who sees only what was charged to this uid and is not restricted.
    std::optional<Uid> viewer;

    std::optional<Pid> pid;
    std::optional<Tid> tid;
    std::optional<Uid> uid;
    std::optional<Cpu> cpu;
    std::optional<std::string> name;    ///< whole: the thread's with Grouping::thread, else the process's
    std::optional<std::string> cgroup;  ///< that cgroup and all below it

    /// A stored answer is refused as soon as it grows past this.
    std::size_t most_rows = 500'000;

    bool lists_tasks() const { return by == Grouping::thread || by == Grouping::process; }

    /// The one place that decides whose counts a client sees.
    bool may_see(const Owner& owner) const { return !viewer || owner == Owner{*viewer, false}; }
    /// The sum of the parts that may be seen.
    Counts visible(const std::vector<OwnedCounts>& parts) const;

    bool matches_cgroup(std::string_view path) const;
    /// Whether the thread may be seen and passes every filter.
    bool matches(const ThreadInfo& thread, std::string_view command) const;
};

}  // namespace cpc
