#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "collector/hook_cgroups.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Puts the paths of cgroups together from their ids, and tells which have been removed.
class CgroupNames {
public:
    using Lineage = std::span<const cpc_cgroup_ref, CPC_LINEAGE>;

    struct Named {
        CgroupPath path;
        std::uint64_t id = 0;
        bool threaded = false;
    };

    explicit CgroupNames(HookCgroups& hook);

    /// Names the first cgroup of the lineage. If its name is lost, or its path is longer than `longest`, the
    /// path is "(other)" below an ancestor.
    Named name(Lineage lineage, std::size_t longest);
    /// Call it for each reading. A thread may run on after its cgroup's removal, which is then told again.
    void mention(std::uint64_t id);
    /// Puts the removals since the last call into the snapshot.
    void tell_removals(Snapshot& snapshot);

    /// Whether enough has been learnt since the last sweep that the next is due.
    bool crowded(std::size_t least) const { return learnt_ > std::max(least, nodes_.size() / 8); }
    /// Forgets all but the cgroups `in_use` and their ancestors. A removal stays in the hook's log for the
    /// next daemon until its snapshot is `committed_epoch` or older.
    void sweep(const std::vector<std::uint64_t>& in_use, std::uint64_t committed_epoch);

private:
    struct Node {
        cpc_cgroup_ref parent{};
        std::string name;
        bool threaded = false;
        bool removed = false;
        bool to_tell = false;
        bool in_use = false;
        /// Of the whole path; 0 until all ancestors are known.
        std::size_t length = 0;
        std::weak_ptr<const std::string> path;
    };

    struct Logged {
        std::uint64_t number, id;
        std::uint64_t told_epoch = UINT64_MAX;
    };

    Node& learn(const cpc_cgroup& entry);
    void read_log();
    void read_removal(std::uint64_t number);
    Node* find(const cpc_cgroup_ref& cgroup);
    Node* resolve(const cpc_cgroup_ref& cgroup);
    CgroupPath path_of(Node& node);
    void keep(std::uint64_t id);

    HookCgroups& hook_;
    std::unordered_map<std::uint64_t, Node> nodes_;
    std::size_t learnt_ = 0;  ///< since the last sweep
    std::vector<std::uint64_t> to_tell_;
    std::vector<Logged> log_;
    std::uint64_t next_removal_;
    std::uint64_t unlogged_ = 0;
};

}  // namespace cpc
