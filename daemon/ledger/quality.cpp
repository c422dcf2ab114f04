#include "ledger/quality.hpp"

#include <array>

#include "model/quantities.hpp"

namespace cpc {

std::string_view name_of(EventState state) {
    constexpr std::array<std::string_view, 4> names = {"counting", "scaled", "paused", "unavailable"};
    return names.at(static_cast<std::size_t>(state));
}

EventState Quality::state() const {
    if (measured_ns != 0) {
        return estimated_ns != 0 ? EventState::scaled : EventState::counting;
    }
    if (paused_ns != 0) {
        return EventState::paused;
    }
    return estimated_ns != 0 || unavailable_ns != 0 || !reason.empty() ? EventState::unavailable
                                                                       : EventState::counting;
}

double Quality::coverage() const {
    const Count whole = measured_ns + estimated_ns + paused_ns + unavailable_ns;
    if (whole == 0) {
        return reason.empty() ? 1 : 0;
    }
    return static_cast<double>(measured_ns) / static_cast<double>(whole);
}

Quality& Quality::operator+=(const Quality& later) {
    measured_ns += later.measured_ns;
    estimated_ns += later.estimated_ns;
    paused_ns += later.paused_ns;
    unavailable_ns += later.unavailable_ns;
    // A bill must learn of guests, whatever has come since.
    if (!later.reason.empty() && reason != guests_reason) {
        reason = later.reason;
    }
    return *this;
}

}  // namespace cpc
