#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bpf/records.h"
#include "collector/bpf_pins.hpp"
#include "collector/charging.hpp"
#include "collector/perf_device.hpp"

namespace cpc {

inline constexpr const char* sysfs_root = "/sys";

struct CollectorOptions {
    std::optional<std::vector<std::string>> events;
    std::uint32_t max_threads = 0;
    CpuSet excluded_cpus;
    CoreWeights core_weights;
};

/// What the hook counts and how large its maps are.
struct CountingPlan {
    cpc_plan fixed{};
    std::vector<EventSpec> events;
    /// The maps were pinned by an earlier daemon, and are counting already.
    bool adopted = false;
    /// The pinned maps were made for other options.
    bool outdated = false;
};

/// The plan of the maps in `pins`, which may be null. If there are no maps that this release can read, all
/// pins are dropped and a new plan is made. Throws Error.
CountingPlan plan_counting(const CollectorOptions& options, PerfDevice& device, BpfPins* pins);

}  // namespace cpc
