#pragma once

#include <map>
#include <string>
#include <vector>

#include "bpf/records.h"
#include "pmu/event.hpp"
#include "pmu/topology.hpp"

namespace cpc {

/// The weight of each kind of core. A kind that is not listed has the weight 1.
using CoreWeights = std::map<std::string, double>;

/// Whether this host has SMT siblings or core weights, now or once its offline CPUs are back.
/// Throws Error for a weight whose kind means nothing.
bool cores_are_uneven(const CoreWeights& weights, const std::string& sysfs);

/// Tells the hook which events count time or cycles, and gives each a charged column beside cpu-time's.
void plan_charging(const std::vector<EventSpec>& events, cpc_plan& plan);

/// For each charged column, the index of its raw column.
std::vector<std::size_t> charged_columns(const std::vector<EventSpec>& events, const cpc_plan& plan);

/// Tells the hook a CPU's weight and siblings.
void describe_core(const CpuInfo& info, const CoreWeights& weights, cpc_cpu& state);

}  // namespace cpc
