#include "ledger/workloads.hpp"

namespace cpc {

const Workloads::Key& Workloads::add(const Usage& gain) {
    Key key{gain.thread.owner, gain.thread.cgroup, gain.command};
    if (totals_.size() >= detailed_keys && !totals_.contains(key)) {
        key.command.reset();
    }
    if (totals_.size() >= 2 * detailed_keys && !totals_.contains(key)) {
        key.cgroup.reset();
    }
    auto& [stored, counts] = *totals_.try_emplace(std::move(key)).first;
    counts += gain.counts;
    return stored;
}

}  // namespace cpc
