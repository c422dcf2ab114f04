#pragma once

#include <cstdint>
#include <vector>

#include "selftest/outcome.hpp"

namespace cpc::client::selftest {

/// Work that causes a known amount of one event.
struct Load {
    const char* event;
    /// Does the work, and returns what a right count of it can be.
    Range (*run)();
    /// Two sources may differ by this fraction and `slack`, since each begins and ends at another moment.
    double tolerance;
    std::uint64_t slack;
};

const std::vector<Load>& known_loads();

/// Runs for 300 ms of the calling thread's CPU time.
Range spin_briefly();

}  // namespace cpc::client::selftest
