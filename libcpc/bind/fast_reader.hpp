#pragma once

#include <vector>

#include "base/clock.hpp"
#include "bind/perf_group.hpp"
#include "bind/user_page.hpp"
#include "self/ticks.hpp"

namespace cpc::bind {

/// Reads the calling thread's running group without a system call.
///
/// The kernel changes `lock` in an event's page whenever the thread comes back to a CPU. While it stays the
/// same the thread has been running, so a clock has gained just the time that has passed since the last real
/// read, the anchor. Hardware events are read from their registers.
class FastReader {
public:
    /// Whether every request is a clock or a hardware event, and none notifies.
    static bool suits(const Requests& requests);

    /// Appends a request whose page tells of switches, if they have none. False if there is no room.
    static bool add_switch_detector(Requests& requests);

    /// Throws Error.
    FastReader(const Requests& requests, const PerfGroup& group);

    /// False if it takes a real read.
    bool read(Reading& reading, std::uint64_t& running_ns) const {
        // Before the time, so that a register's count leaves out as much of this function as it can.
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

    /// Makes a real read, and goes on from there. False as for PerfGroup::read.
    bool anchor(const PerfGroup& group, GroupReading& reading);

private:
    /// NTP may run CLOCK_MONOTONIC 0.05% off the clock of perf events. This keeps that below 50 us.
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
