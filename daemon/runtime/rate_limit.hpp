#pragma once

#include <algorithm>

#include "base/units.hpp"
#include "runtime/event_loop.hpp"

namespace cpc {

/// A rate limit. Each use costs time, which the passing of time pays back; `credit` may be owed.
class RateLimit {
public:
    explicit RateLimit(Duration credit) : credit_(credit) {}

    void spend(Duration cost, SteadyTime now) { paid_at_ = std::max(paid_at_, now) + cost; }
    /// When the next use is allowed. It may be in the past.
    SteadyTime ready_at() const { return paid_at_ - credit_; }

private:
    Duration credit_;
    SteadyTime paid_at_;
};

}  // namespace cpc
