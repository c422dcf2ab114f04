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
    /// Opens it stopped. `pmu_type` is that of CpuInfo. Overflows are sent to the caller. Throws Refusal.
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
        /// Only where it notifies. The kernel writes a record there at each overflow.
        Mapping ring;
        std::uint64_t armed_at = 0;
        /// The kernel stops the event when its allowance of overflows is used up. It can only be added to.
        bool needs_allowance = false;

        bool notifies() const { return ring.at<void>() != nullptr; }
        std::uint64_t written() const;
    };

    /// The leader comes first.
    std::vector<Member> members_;
};

}  // namespace cpc::bind
