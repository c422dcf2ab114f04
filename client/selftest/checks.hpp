// The checks of `cpc selftest`. Each throws Error only for a fault that is no finding, such as a daemon that
// dies.
#pragma once

#include "pmu/topology.hpp"
#include "selftest/daemon_view.hpp"
#include "selftest/loads.hpp"

namespace cpc::client::selftest {

/// Runs the load on a CPU, and sets each source against the known amount and a private perf event.
Outcomes compare_sources(const Load& load, const CpuInfo& cpu, DaemonView& daemon);

/// Keeps all siblings of one core busy. Each must be charged its share, and count only its own instructions.
Outcomes check_siblings(const std::vector<CpuInfo>& usable, DaemonView& daemon);

/// Times switches between two threads on a CPU, and the hook's part of them.
Outcomes time_switches(const CpuInfo& cpu, DaemonView& daemon);

}  // namespace cpc::client::selftest
