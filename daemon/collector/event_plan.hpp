#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/perf_device.hpp"

namespace cpc {

/// The events that `names` stand for, or the default ones, as `cpus` can count them. An event that none of
/// them can count, or that the default set leaves out, has `absent` set. Where that is so of cycles, `tsc`
/// is added. Throws Error.
std::vector<EventSpec> choose_events(PerfDevice& device, const std::optional<std::vector<std::string>>& names,
                                     const std::vector<CpuInfo>& cpus, const std::string& sysfs);

/// The events that are not absent. The hook counts only these, in this order.
std::vector<EventSpec> hook_events(std::vector<EventSpec> events);

enum class Placement {
    pinned,       ///< always on a counter
    shared,       ///< takes turns
    with_cycles,  ///< takes its turns together with cycles
};

/// How each of `events` is to be opened on `cpu`, on which the daemon must hold no counters now.
std::vector<Placement> place_events(PerfDevice& device, const std::vector<EventSpec>& events,
                                    const CpuInfo& cpu);

/// The position of the first event that counts cycles, in any mode.
std::optional<std::size_t> find_cycles(const std::vector<EventSpec>& events);

}  // namespace cpc
