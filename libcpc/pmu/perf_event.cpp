#include "pmu/perf_event.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace cpc {

perf_event_attr on_pmu(perf_event_attr attributes, std::optional<std::uint32_t> pmu_type) {
    if (pmu_type && (attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE)) {
        attributes.config |= std::uint64_t{*pmu_type} << PERF_PMU_TYPE_SHIFT;
    } else if (pmu_type && attributes.type == PERF_TYPE_RAW) {
        attributes.type = *pmu_type;
    }
    return attributes;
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
