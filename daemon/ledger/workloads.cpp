#include "ledger/workloads.hpp"

namespace cpc {

void Workloads::add(const Usage& gain) {
    Key key{gain.thread.owner, gain.thread.cgroup, gain.command};
    if (totals_.size() >= detailed_keys && !totals_.contains(key)) {
        key.command.reset();
    }
    if (totals_.size() >= 2 * detailed_keys && !totals_.contains(key)) {
        key.cgroup.reset();
    }
    totals_[key] += gain.counts;
}

}  // namespace cpc
