#include "ledger/selection.hpp"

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

bool Selection::matches_cgroup(std::string_view path) const {
    if (!cgroup || *cgroup == "/") {
        return true;
    }
    return path.starts_with(*cgroup) && (path.size() == cgroup->size() || path[cgroup->size()] == '/');
}

bool Selection::matches(const ThreadInfo& thread, std::string_view command) const {
    return may_see(thread.owner) && (!pid || *pid == thread.pid) && (!tid || *tid == thread.tid) &&
           (!uid || *uid == thread.owner.uid) &&
           (!name || *name == (by == Grouping::thread ? thread.name : command)) &&
           matches_cgroup(*thread.cgroup);
}

}  // namespace cpc
