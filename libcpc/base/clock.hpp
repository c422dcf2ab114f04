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

/// CLOCK_MONOTONIC, which BPF programs and cpc's perf records also use.
inline std::uint64_t monotonic_ns() noexcept {
    return read_clock(CLOCK_MONOTONIC).count();
}

}  // namespace cpc
