#pragma once

#include <algorithm>

#include "base/units.hpp"
#include "runtime/event_loop.hpp"

namespace cpc {

/// A token bucket whose tokens are time: each use adds to a debt that drains in real time, up to `credit`.
class RateLimit {
public:
    explicit RateLimit(Duration credit) : credit_(credit) {}

    void spend(Duration cost, SteadyTime now) { paid_at_ = std::max(paid_at_, now) + cost; }
    /// The time from which the next use is allowed, which may be in the past.
    SteadyTime ready_at() const { return paid_at_ - credit_; }

private:
    Duration credit_;
    SteadyTime paid_at_;
};

}  // namespace cpc
