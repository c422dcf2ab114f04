#pragma once

#include <vector>

#include "base/clock.hpp"
#include "bind/perf_group.hpp"
#include "bind/user_page.hpp"
#include "pmu/ticks.hpp"

namespace cpc::bind {

/// Reads the calling thread's running group without a system call.
///
/// The kernel changes `lock` in an event's page whenever the thread comes back to a CPU. While `lock` is
/// unchanged the thread has been running, so a clock has gained exactly the time since the last read(2),
/// which is called the anchor. Hardware events are read from their registers.
class FastReader {
public:
    /// Whether every request is a clock or a hardware event, and none notifies.
    static bool suits(const Requests& requests);

    /// Appends a request whose page shows context switches, if none does. False if the set is full.
    static bool add_switch_detector(Requests& requests);

    /// Throws Error.
    FastReader(const Requests& requests, const PerfGroup& group);

    /// False if the caller must call `anchor` instead.
    bool read(Reading& reading, std::uint64_t& running_ns) const {
        // Registers are read before the clock, so that they count as little of this function as possible.
        for (const Register& counter : registers_) {
            if (!read_counter(*counter.page.at<UserPage>(), reading.counts[counter.request])) {
                return false;
            }
        }
        reading.time_ns = read_clock(CLOCK_MONOTONIC).count();
        const std::uint64_t passed_ns = reading.time_ns - anchored_ns_;
        const std::uint64_t passed_ticks = has_tsc_ ? read_tsc() - anchored_tsc_ : 0;
        if (lock() != anchored_lock_ || passed_ns > longest_extrapolation_ns) {
            return false;
        }
        running_ns = anchor_.running_ns + passed_ns;
        for (const auto& [request, clock] : clocks_) {
            reading.counts[request] =
                anchor_.counts[request] + (clock == Clock::ticks ? passed_ticks : passed_ns);
        }
        return true;
    }

    /// Reads the group by a system call, and makes that the anchor. False if the group has lost its counters.
    bool anchor(const PerfGroup& group, GroupReading& reading);

private:
    /// NTP may run CLOCK_MONOTONIC 0.05% off the clock of perf events. This limit keeps the error below 50
    /// us.
    static constexpr std::uint64_t longest_extrapolation_ns = 100'000'000;

    struct Register {
        std::size_t request;
        Mapping page;
    };

    std::uint32_t lock() const {
        compiler_fence();
        return switch_detector_.at<UserPage>()->lock;
    }

    Mapping switch_detector_;
    std::vector<Register> registers_;
    std::vector<std::pair<std::size_t, Clock>> clocks_;
    bool has_tsc_ = false;
    /// Odd until there is an anchor: a thread never sees its own page in mid-change.
    std::uint32_t anchored_lock_ = 1;
    std::int64_t anchored_ns_ = 0;
    std::uint64_t anchored_tsc_ = 0;
    GroupReading anchor_{};
};

}  // namespace cpc::bind
