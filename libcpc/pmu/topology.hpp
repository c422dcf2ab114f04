#pragma once

#include <sched.h>

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"

namespace cpc {

using CpuSet = std::set<Cpu>;
/// For sched_setaffinity, with room for the kernel's limit of 8,192 CPUs.
using CpuMask = std::array<cpu_set_t, 8>;

/// "0,2-3", as the kernel writes it. Throws Error.
CpuSet parse_cpu_list(std::string_view text);
std::string format_cpu_list(const CpuSet& cpus);

struct CpuInfo {
    Cpu cpu{};
    bool online = false;
    /// The online CPUs that share this CPU's core, itself included.
    CpuSet siblings;
    /// "performance", "efficiency" or "low-power" on Intel's hybrid CPUs, the PMU's name on Arm's, and
    /// else "standard".
    std::string kind = "standard";
    /// Set where a hardware event must name the PMU of its core's kind.
    std::optional<std::uint32_t> pmu_type;
};

/// Throws Error. `sysfs` is the folder that stands for /sys.
CpuSet read_online_cpus(const std::string& sysfs = "/sys");

/// Every CPU number up to the highest possible one, in order. The kernel says little of an offline CPU.
std::vector<CpuInfo> read_topology(const std::string& sysfs = "/sys");

}  // namespace cpc
