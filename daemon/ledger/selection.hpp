#pragma once

#include <optional>
#include <vector>

#include "ledger/interval.hpp"
#include "model/query.hpp"

namespace cpc {

/// A query, with what the daemon knows of its author and of the machine.
struct Selection : Query {
    /// Set for an ordinary user, who sees only work that was booked to this uid and is not restricted.
    std::optional<Uid> viewer;
    /// The kind of each core, by CPU number.
    std::vector<SharedText> core_kinds;
    /// The setting node-cgroup.
    std::string node_cgroup;

    /// The one place that decides whose counts a client sees.
    bool may_see(const Owner& owner) const { return !viewer || owner == Owner{*viewer, false}; }
    /// The sum of the parts that the viewer may see.
    Counts visible(const std::vector<OwnedCounts>& parts) const;
    /// Whether there is a key or a filter by cgroup.
    bool tells_cgroups_apart() const;
    Work work_of_core(Cpu core) const;
    /// A thread, or folded work, as the keys and filters see it. `command` is the name of its process.
    Work work_of(const ThreadInfo& thread, const std::string& command, Detail detail = Detail::thread) const;
    /// Sets all that follows from the work's cgroup.
    void place(Work& work, CgroupPath path, SharedText labels) const;
    /// Null unless the rows are by process.
    std::shared_ptr<const Parent> parent_to_show(const ParentInfo* parent) const;
};

inline std::optional<Uid> uid_of(const Owner& owner) {
    return owner == folded_users ? std::nullopt : std::optional(owner.uid);
}

}  // namespace cpc
