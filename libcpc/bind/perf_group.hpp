#pragma once

#include <optional>
#include <vector>

#include "base/file.hpp"
#include "bind/counters.hpp"

namespace cpc::bind {

/// What the kernel has counted for a group, in the order of the requests.
struct GroupReading {
    std::uint64_t enabled_ns;
    std::uint64_t running_ns;
    Counts counts;
};

/// A set as one pinned group of perf events, which the kernel counts all together or not at all.
/// Every method is async-signal-safe.
class PerfGroup {
public:
    /// Opens the group, stopped. `pmu_type` comes from CpuInfo. Overflows signal the caller. Throws Refusal.
    PerfGroup(const Requests& requests, const Target& target, std::optional<std::uint32_t> pmu_type);

    /// False once the group has lost its counters.
    bool read(GroupReading& reading) const;
    void start();
    void stop() const;
    void rearm(const Counts& presets);
    bool has_overflowed() const;

    int descriptor_of(std::size_t request) const;

private:
    struct Member {
        std::size_t request = 0;
        Descriptor event;
        /// Mapped only for a notifying request. The kernel writes a record here at each overflow.
        Mapping ring;
        std::uint64_t armed_at = 0;
        /// True if the event needs PERF_EVENT_IOC_REFRESH, which adds one to its allowance of overflows.
        bool needs_allowance = false;

        bool notifies() const { return ring.at<void>() != nullptr; }
        std::uint64_t written() const;
    };

    /// The leader comes first.
    std::vector<Member> members_;
};

}  // namespace cpc::bind
