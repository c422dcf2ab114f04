#pragma once

#include <ctime>

#include "base/units.hpp"

namespace cpc {

/// For the clocks that std::chrono does not have.
inline Duration read_clock(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

}  // namespace cpc
