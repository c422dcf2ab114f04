#pragma once

#include <algorithm>
#include <array>

#include "pmu/ticks.hpp"

namespace cpc {

/// Follows the TSC's rate by the hook's clock, which NTP slews.
class TscRate {
public:
    TscRate() { rates_.fill(measure_tsc_rate(CLOCK_MONOTONIC, 2'000'000)); }

    /// Call about once a second.
    void follow() {
        const TscMoment now = TscMoment::now(CLOCK_MONOTONIC);
        if (now.ns - last_.ns >= 500'000'000) {
            rates_ = {rates_[1], rates_[2], now.rate_since(last_)};
            last_ = now;
        }
    }

    /// Ticks for each nanosecond, with 32 fractional bits. A median, since a suspend spoils one measurement.
    std::uint64_t value() const {
        std::array sorted = rates_;
        std::ranges::sort(sorted);
        return sorted[1];
    }

private:
    std::array<std::uint64_t, 3> rates_{};
    TscMoment last_ = TscMoment::now(CLOCK_MONOTONIC);
};

}  // namespace cpc
