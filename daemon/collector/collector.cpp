#include "collector/collector.hpp"

#include <sched.h>

#include <algorithm>
#include <ctime>

#include "base/error.hpp"

namespace cpc {
namespace {

constexpr const char* sysfs = "/sys";

/// The CPUs that may be counted. The daemon's own threads keep to them too. Throws Error.
std::vector<CpuInfo> settle_on_cpus(const CpuSet& excluded) {
    std::vector<CpuInfo> cpus = read_topology(sysfs);
    if (!excluded.empty() && raw(*excluded.rbegin()) >= cpus.size()) {
        throw Error("exclude CPU " + std::to_string(raw(*excluded.rbegin())),
                    "the last CPU is " + std::to_string(cpus.size() - 1), 0, "Correct exclude-cpus.");
    }
    std::erase_if(cpus, [&](const CpuInfo& info) { return !info.online || excluded.contains(info.cpu); });
    if (cpus.empty()) {
        throw Error("count anything", "every online CPU is excluded", 0, "Shorten exclude-cpus.");
    }
    if (cpu_set_t allowed; !excluded.empty() && sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
        for (const Cpu cpu : excluded) {
            CPU_CLR(raw(cpu), &allowed);
        }
        sched_setaffinity(0, sizeof(allowed), &allowed);
    }
    return cpus;
}

Layout layout_of(const std::vector<EventSpec>& events) {
    Layout layout(builtin_names.begin(), builtin_names.end());
    for (const EventSpec& event : events) {
        layout.push_back(event.name);
    }
    return layout;
}

HookShape shape_of(const std::vector<EventSpec>& events, std::uint32_t slots) {
    HookShape shape{.cpus = static_cast<std::uint32_t>(read_topology(sysfs).size()), .slots = slots};
    for (const EventSpec& event : events) {
        if (event.absent.empty()) {
            shape.shared_events |= static_cast<std::uint32_t>(event.hardware) << shape.events++;
        }
    }
    return shape;
}

Snapshot empty_snapshot() {
    timespec uptime{};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return {.time = std::chrono::system_clock::now(),
            .uptime = std::chrono::seconds(uptime.tv_sec) + Duration(uptime.tv_nsec)};
}

}  // namespace

Collector::Collector(const CollectorOptions& options)
    : max_threads_(options.max_threads),
      events_(choose_events(device_, options.events, settle_on_cpus(options.excluded_cpus), sysfs)),
      layout_(layout_of(events_)),
      hook_(shape_of(events_, max_threads_)),
      threads_(hook_, columns_of(events_)),
      cores_(device_, hook_, events_, sysfs, options.excluded_cpus) {
    set_doorbell();
    origin_ = empty_snapshot();
    cores_.flush(epoch_);
}

std::string Collector::boot_id() const {
    auto id = read_text("/proc/sys/kernel/random/boot_id");
    if (!id) {
        throw Error::from_errno("read the boot id", "Mount /proc, with its sys folder.");
    }
    return *id;
}

Snapshot Collector::cut() {
    Snapshot snapshot = empty_snapshot();
    const std::uint64_t ending = epoch_++;
    snapshot.cores = cores_.flush(epoch_);
    snapshot.threads = threads_.read(ending, snapshot.time - snapshot.uptime);
    for (const ThreadReading& reading : snapshot.threads) {
        if (reading.final) {
            hook_.release(reading.slot);
        }
    }
    set_doorbell();
    return snapshot;
}

std::optional<Duration> Collector::cost_per_switch() const {
    constexpr std::uint64_t fewest_samples = 4;
    std::uint64_t time_ns = 0;
    std::uint64_t switches = 0;
    for (const CpuInfo& info : topology()) {
        time_ns += hook_.cpu(info.cpu).timed_ns;
        switches += hook_.cpu(info.cpu).timed_switches;
    }
    return switches >= fewest_samples ? std::optional(Duration(time_ns / switches)) : std::nullopt;
}

void Collector::set_doorbell() {
    // Early enough that the rest of the free slots outlast a busy daemon's delay, and never so late that
    // one cut has a long job.
    constexpr std::size_t most = 4096;
    hook_.ring_after(std::clamp<std::size_t>((max_threads_ - threads_.open_records()) / 8, 1, most));
}

}  // namespace cpc
