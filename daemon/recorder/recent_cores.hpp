#pragma once

#include <chrono>
#include <utility>

#include "ledger/interval.hpp"

namespace cpc {

/// The cores over the last moments, for saying what state each event is in now. One cut may be too short
/// to tell: an event that takes turns is either on its counter or off it.
class RecentCores {
public:
    void add(const Interval& interval) {
        if (newer_.elapsed >= window) {
            older_ = std::exchange(newer_, {});
        }
        newer_.add_cores(interval);
    }

    /// Something has changed, so the past says nothing of the present.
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
