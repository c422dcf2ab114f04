#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/perf_device.hpp"

namespace cpc {

/// Resolves `names`, or the default events, for `cpus`. An event has `absent` set if no CPU can count it or
/// the default set leaves it out. If cycles is absent, `tsc` is added. Throws Error.
std::vector<EventSpec> choose_events(PerfDevice& device, const std::optional<std::vector<std::string>>& names,
                                     const std::vector<CpuInfo>& cpus, const std::string& sysfs);

/// The events that are not absent. The hook counts only these, in this order.
std::vector<EventSpec> hook_events(std::vector<EventSpec> events);

enum class Placement {
    pinned,       ///< always on a counter
    shared,       ///< multiplexed
    with_cycles,  ///< multiplexed in one group with cycles
};

/// How each of `events` is to be opened on `cpu`, on which the daemon must hold no counters now.
std::vector<Placement> place_events(PerfDevice& device, const std::vector<EventSpec>& events,
                                    const CpuInfo& cpu);

/// The position of the first event that counts cycles, in any mode.
std::optional<std::size_t> find_cycles(const std::vector<EventSpec>& events);

}  // namespace cpc
