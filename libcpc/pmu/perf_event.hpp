#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "base/file.hpp"
#include "pmu/event.hpp"
#include "pmu/topology.hpp"

namespace cpc {

/// The descriptors that the daemon needs beside its counters: for maps, the database and the first clients.
inline constexpr std::size_t other_descriptors = 256;

/// Directs a hardware event to the PMU of one kind of core. `pmu_type` comes from CpuInfo.
perf_event_attr on_pmu(perf_event_attr attributes, std::optional<std::uint32_t> pmu_type);

/// False if the event's code is one of another kind of core, and would count something else on `cpu`.
bool has_code_for(const EventSpec& event, const CpuInfo& cpu);
inline constexpr const char* other_kind_reason = "its code is that of another kind of core";

/// perf_event_open, close-on-exec. Where the result is empty, errno says why.
Descriptor open_perf_event(const perf_event_attr& attributes, pid_t pid, int cpu, int group_fd = -1,
                           unsigned long flags = 0);

struct PerfReading {
    std::uint64_t value = 0;
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
};

/// Reads an event opened with `attributes_of`. Empty if the event is pinned and has no counter.
std::optional<PerfReading> read_perf_event(int fd);

}  // namespace cpc
