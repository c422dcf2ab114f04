#include "collector/perf_device.hpp"

#include <fmt/core.h>
#include <linux/membarrier.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "pmu/perf_event.hpp"
#include "pmu/plausible.hpp"
#include "pmu/processor.hpp"
#include "pmu/trial.hpp"

namespace cpc {

Descriptor PerfDevice::open(const perf_event_attr& attributes, Cpu cpu, int group_fd) {
    return open_perf_event(attributes, -1, static_cast<int>(cpu), group_fd);
}

bool PerfDevice::holds_counter(int fd) {
    return read_perf_event(fd).has_value();
}

bool PerfDevice::really_counts(const EventSpec& event, const CpuInfo& cpu) {
    // The event runs only while this thread is on a core of the right kind. If it never is, the event passes,
    // and CoreCounters::maintain checks it later.
    const Descriptor own = open_perf_event(on_pmu(attributes_of(event), cpu.pmu_type), 0, -1);
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    while (own && std::chrono::steady_clock::now() < end) {
    }
    const auto reading = read_perf_event(own.get());
    return !reading || plausible(reading->value, reading->running_ns);
}

bool PerfDevice::is_filtered(const EventSpec& event) {
    return cpc::is_filtered(event);
}

bool PerfDevice::is_virtual() {
    return under_hypervisor().value_or(false);
}

Duration PerfDevice::time_suspended() {
    // In this order, so that a delay between the two can only lower it.
    const Duration boot = read_clock(CLOCK_BOOTTIME);
    return boot - read_clock(CLOCK_MONOTONIC);
}

Counter open_counter(PerfDevice& device, const EventSpec& event, const CpuInfo& cpu, bool pinned,
                     int group_fd) {
    if (!has_code_for(event, cpu)) {
        return {.reason = other_kind_reason};
    }
    perf_event_attr attributes = on_pmu(attributes_of(event), cpu.pmu_type);
    attributes.pinned = pinned;
    Descriptor fd = device.open(attributes, cpu.cpu, group_fd);
    const int code = errno;
    if (fd && pinned && !device.holds_counter(fd.get())) {
        return {.reason = "other perf users hold every counter that could count it"};
    }
    if (fd) {
        return {.fd = std::move(fd)};
    }
    const std::string cause =
        code == ENOENT ? "this machine exposes no PMU that counts it" : std::generic_category().message(code);
    return {.reason = fmt::format("{} ({})", cause, strerrorname_np(code)),
            .refused = code == EACCES || code == EPERM};
}

void wait_for_dropped_counters() {
    // The map releases the counters after a grace period, and a worker closes them at the next tick.
    syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

void expect_descriptors(std::size_t counters) {
    const std::size_t needed = counters + other_descriptors;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < needed) {
        throw Error("open a counter for each CPU and event",
                    fmt::format("that takes {} descriptors, and the limit is {}", needed, limit.rlim_cur),
                    EMFILE, "Raise it with LimitNOFILE= or `ulimit -Hn`.");
    }
}

}  // namespace cpc
