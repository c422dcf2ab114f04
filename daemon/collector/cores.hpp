#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/charging.hpp"
#include "collector/core_counters.hpp"

namespace cpc {

/// For each of the hook's columns, its index in the layout.
using ColumnMap = std::vector<std::size_t>;

/// An event that no CPU can count has a column in the layout, but costs the hook nothing.
ColumnMap columns_of(const std::vector<EventSpec>& events, std::size_t charged_count = 0);

struct Charging {
    std::vector<std::size_t> columns;  ///< as charged_columns gives them
    CoreWeights weights;
};

/// Every CPU's counters and sums, as CPUs come and go.
class Cores {
public:
    /// Opens the counters that the hook does not have yet. Counting begins with the first epoch. `excluded`
    /// CPUs are never touched.
    Cores(PerfDevice& device, HookCounters& hook, std::vector<EventSpec> events, std::string sysfs,
          CpuSet excluded, Charging charging = {});

    /// Starts `epoch` on every CPU.
    void begin(std::uint64_t epoch);
    /// Starts `epoch`, and reads the CPUs that counted in the previous epoch or, with `ever`, in any epoch.
    std::vector<CoreReading> flush(std::uint64_t epoch, bool ever = false);
    /// Runs CoreCounters::maintain for each CPU, and follows CPU hotplug and suspends. True if anything has
    /// changed.
    bool maintain();
    void set_paused(bool paused);

    const std::vector<CpuInfo>& topology() const { return topology_; }

private:
    bool counted(const CpuInfo& info) const { return info.online && !excluded_.contains(info.cpu); }
    void describe_cores();
    void start(const CpuInfo& info);
    void park(Cpu cpu, std::uint64_t epoch);
    /// A bit for each of the hook's events that a hypervisor may be keeping at zero.
    std::uint32_t unproven_events() const;
    CoreReading read(Cpu cpu, const std::vector<std::string>& why_absent, std::uint32_t unproven);
    bool has_woken();

    PerfDevice& device_;
    HookCounters& hook_;
    std::vector<EventSpec> events_;
    std::vector<EventSpec> in_hook_;
    Charging charging_;
    ColumnMap columns_;
    std::string sysfs_;
    CpuSet excluded_;
    std::vector<CpuInfo> topology_;
    std::vector<CoreCounters> counters_;
    Duration suspended_ = device_.time_suspended();
    bool paused_ = false;
    bool adopted_ = false;
};

}  // namespace cpc
