#pragma once

#include <string>
#include <string_view>

#include "base/count.hpp"

namespace cpc {

enum class EventState { counting, scaled, paused, unavailable };

std::string_view name_of(EventState state);

/// How one event was counted over some CPU time. The four spans add up to that time.
struct Quality {
    Count measured_ns = 0;     ///< on a counter
    Count estimated_ns = 0;    ///< waiting for a counter, so the count is scaled up
    Count paused_ns = 0;       ///< given up on request
    Count unavailable_ns = 0;  ///< not counted for any other cause
    std::string reason;        ///< the latest cause of time that was not measured

    /// `paused` or `unavailable` only if nothing at all was measured.
    EventState state() const;
    /// The measured fraction of the time.
    double coverage() const;
    Quality& operator+=(const Quality& later);
};

}  // namespace cpc
