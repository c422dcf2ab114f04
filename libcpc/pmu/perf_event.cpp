#include "pmu/perf_event.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace cpc {

perf_event_attr on_pmu(perf_event_attr attributes, std::optional<std::uint32_t> pmu_type) {
    if (pmu_type && (attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE)) {
        attributes.config |= std::uint64_t{*pmu_type} << PERF_PMU_TYPE_SHIFT;
    } else if (pmu_type && attributes.type == PERF_TYPE_RAW) {
        attributes.type = *pmu_type;
    }
    return attributes;
}

bool has_code_for(const EventSpec& event, const CpuInfo& cpu) {
    // Intel's architectural events have one code on every core.
    constexpr std::array<std::uint64_t, 7> architectural = {0x3c, 0xc0, 0x13c, 0x4f2e, 0x412e, 0xc4, 0xc5};
    if (cpu.pmu_type && event.hardware && event.type >= PERF_TYPE_MAX) {
        return event.type == cpu.pmu_type;
    }
    return !cpu.pmu_type || event.type != PERF_TYPE_RAW || cpu.kind == event.core_kind ||
           std::ranges::count(architectural, event.config) != 0;
}

Descriptor open_perf_event(const perf_event_attr& attributes, pid_t pid, int cpu, int group_fd,
                           unsigned long flags) {
    return Descriptor(static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC)));
}

std::optional<PerfReading> read_perf_event(int fd) {
    PerfReading reading;
    return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? std::optional(reading) : std::nullopt;
}

}  // namespace cpc
