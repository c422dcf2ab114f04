#pragma once

#include "collector/cgroup_names.hpp"
#include "collector/hook.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Adds the hook's sums of waits in the snapshot's epoch to its readings.
void read_waits(const Hook& hook, CgroupNames& cgroups, Snapshot& snapshot);

}  // namespace cpc
