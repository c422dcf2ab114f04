#pragma once

#include <cstdint>
#include <ctime>

#include "base/units.hpp"

namespace cpc {

/// For the clocks that std::chrono does not have.
inline Duration read_clock(clockid_t clock) noexcept {
    timespec now;
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

/// The clock of BPF programs, and of the records of perf events here.
inline std::uint64_t monotonic_ns() noexcept {
    return read_clock(CLOCK_MONOTONIC).count();
}

}  // namespace cpc
