#include "ledger/selection.hpp"

#include <algorithm>

#include "model/workload_keys.hpp"

namespace cpc {

Counts Selection::visible(const std::vector<OwnedCounts>& parts) const {
    Counts sum;
    for (const OwnedCounts& part : parts) {
        if (may_see(part.owner)) {
            sum += part.counts;
        }
    }
    return sum;
}

bool Selection::tells_cgroups_apart() const {
    const auto by_cgroup = [](const SharedDimension& dimension) {
        return dimension->key.detail == Detail::cgroup;
    };
    return cgroup || std::ranges::any_of(by.keys, by_cgroup) ||
           std::ranges::any_of(
               where, [&](const Condition& filter) { return by_cgroup(dimension_named(filter.key)); });
}

Work Selection::work_of_core(Cpu core) const {
    // History may have CPUs that the machine no longer has.
    static const SharedText unknown = std::make_shared<const std::string>("unknown");
    return {.cpu = core, .core_kind = raw(core) < core_kinds.size() ? core_kinds[raw(core)] : unknown};
}

Work Selection::work_of(const ThreadInfo& thread, const std::string& command, Detail detail) const {
    Work work = {.detail = detail,
                 .cpu = thread.cpu,
                 .uid = uid_of(thread.owner),
                 .command = command,
                 .process = thread.process,
                 .pid = thread.pid,
                 .parent = parent_to_show(thread.parent_info.get()),
                 .thread = thread.key,
                 .tid = thread.tid,
                 .name = thread.name};
    place(work, thread.cgroup, thread.labels);
    return work;
}

void Selection::place(Work& work, CgroupPath path, SharedText labels) const {
    work.cgroup_root = static_cast<std::uint32_t>(root_within(view_of(path), node_cgroup));
    work.cgroup = std::move(path);
    work.labels = std::move(labels);
    // Root is the same user in a container, unless that has uids of its own.
    const bool shows_user = work.uid.value_or(Uid{}) != Uid{} &&
                            (by.has("user") || by.has("uid-space") || by.lists_tasks() || !where.empty());
    work.in_containers =
        shows_user && Place::of(work).has_container_uids() ? InContainers::all : InContainers::none;
}

std::shared_ptr<const Parent> Selection::parent_to_show(const ParentInfo* parent) const {
    return parent != nullptr && by.has("process")
               ? std::make_shared<const Parent>(
                     Parent{parent->pid, may_see(parent->owner) ? std::optional(parent->name) : std::nullopt})
               : nullptr;
}

}  // namespace cpc
