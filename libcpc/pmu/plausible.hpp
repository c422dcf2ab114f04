#pragma once

#include <cstdint>

#include "pmu/event.hpp"

namespace cpc {

/// Whether a busy CPU must make this event count. Any other may rightly stay at zero.
inline bool follows_cpu_time(const EventSpec& event) {
    return event.type == PERF_TYPE_HARDWARE && !event.exclude_user && !event.exclude_kernel &&
           (event.config == PERF_COUNT_HW_CPU_CYCLES || event.config == PERF_COUNT_HW_INSTRUCTIONS);
}

/// Checks the count of an event that follows CPU time. Some virtual PMUs say that they run, and count a few
/// hundred in a busy second. No real CPU counts fewer than one a microsecond.
inline bool plausible(std::uint64_t count, std::uint64_t busy_ns) {
    return count >= busy_ns / 1000;
}

inline constexpr const char* implausible_reason =
    "the virtual PMU says that it runs, but counts next to nothing";
inline constexpr const char* filtered_reason =
    "it stays at zero in a loop that must cause it, as when a hypervisor filters it";

}  // namespace cpc
