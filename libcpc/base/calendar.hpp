// Days and months as this process's time zone has them.
#pragma once

#include "base/units.hpp"

namespace cpc {

/// The time after `start`, up to and including `end`.
struct Span {
    WallTime start;
    WallTime end;

    Duration length() const { return end - start; }
};

/// The step in which something that ends at `end` counts. Steps follow the local clock if they divide an
/// hour, are hours that divide a day, or are whole days. So a day may have 23 or 25 hours. Other steps begin
/// at multiples of their length since 1970.
Span step_of(WallTime end, Duration step);

/// The local month in which something that ends at `end` counts.
std::chrono::year_month month_of(WallTime end);

}  // namespace cpc
