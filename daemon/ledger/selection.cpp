#include "ledger/selection.hpp"

#include <algorithm>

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
    const auto by_cgroup = [](const Dimension* dimension) { return dimension->key.detail == Detail::cgroup; };
    return cgroup || std::ranges::any_of(by.keys, by_cgroup) ||
           std::ranges::any_of(
               where, [&](const Condition& filter) { return by_cgroup(&dimension_named(filter.key)); });
}

Work Selection::work_of_core(Cpu core) const {
    // History may have CPUs that the machine no longer has.
    static const SharedText unknown = std::make_shared<const std::string>("unknown");
    return {.cpu = core, .core_kind = raw(core) < core_kinds.size() ? core_kinds[raw(core)] : unknown};
}

Work work_of(const ThreadInfo& thread, const std::string& command, Detail detail) {
    return {.detail = detail,
            .cpu = thread.cpu,
            .uid = uid_of(thread.owner),
            .cgroup = thread.cgroup,
            .command = command,
            .process = thread.process,
            .pid = thread.pid,
            .thread = thread.key,
            .tid = thread.tid,
            .name = thread.name};
}

}  // namespace cpc
