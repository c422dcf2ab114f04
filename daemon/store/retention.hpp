#pragma once

#include <array>
#include <cstddef>

#include "base/units.hpp"

namespace cpc {

/// How much history is kept when max-disk leaves room.
struct Retention {
    /// The age at which a rollup leaves each tier: intervals, minutes, hours and days.
    std::array<Duration, 4> keep = {Duration::max(), Duration::max(), Duration::max(), Duration::max()};
    /// How many records of exited threads are kept, and how many of processes.
    std::size_t exits = 1'000'000;
};

}  // namespace cpc
