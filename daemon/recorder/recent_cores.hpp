#pragma once

#include <chrono>
#include <utility>

#include "ledger/interval.hpp"

namespace cpc {

/// The cores' counts over at least the last 200 ms, which give each event's present state. One cut may be too
/// short for that: a multiplexed event may be off its counter throughout.
class RecentCores {
public:
    void add(const Interval& interval) {
        if (newer_.elapsed >= window) {
            older_ = std::exchange(newer_, {});
        }
        newer_.add_cores(interval);
    }

    /// Call it when an event's state has changed.
    void forget() { older_ = newer_ = {}; }

    Interval get() const {
        Interval recent = newer_.elapsed >= window ? Interval{} : older_;
        recent.add_cores(newer_);
        return recent;
    }

private:
    static constexpr Duration window = std::chrono::milliseconds(200);

    Interval older_;
    Interval newer_;
};

}  // namespace cpc
