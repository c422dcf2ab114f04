#pragma once

#include <string>

#include "base/file.hpp"
#include "base/units.hpp"
#include "pmu/event.hpp"
#include "pmu/topology.hpp"

namespace cpc {

/// The kernel's perf events. Tests replace this class with a fake PMU.
class PerfDevice {
public:
    virtual ~PerfDevice() = default;

    /// Opens an event that counts everything on one CPU. If the result is empty, errno says why.
    virtual Descriptor open(const perf_event_attr& attributes, Cpu cpu, int group_fd);
    /// Whether a pinned event has a counter. A successful open does not prove it.
    virtual bool holds_counter(int fd);
    /// Whether the event keeps up with a short busy loop.
    virtual bool really_counts(const EventSpec& event, const CpuInfo& cpu);
    /// Whether the event stays at zero in a loop that must cause it.
    virtual bool is_filtered(const EventSpec& event);
    /// Whether a hypervisor may be filtering events.
    virtual bool is_virtual();
    /// How long the machine has been suspended since it booted.
    virtual Duration time_suspended();
};

struct Counter {
    Descriptor fd;
    std::string reason;    ///< why there is no descriptor
    bool refused = false;  ///< for lack of privilege
};

Counter open_counter(PerfDevice& device, const EventSpec& event, const CpuInfo& cpu, bool pinned,
                     int group_fd = -1);

/// Waits until the kernel has freed an earlier daemon's counters, once they are out of the hook's map. This
/// daemon has no descriptors with which to disable them.
void wait_for_dropped_counters();

/// Throws Error, with the number needed, if the limit on descriptors is too low.
void expect_descriptors(std::size_t counters);

}  // namespace cpc
