#pragma once

#include <string>
#include <vector>

#include "model/quantities.hpp"
#include "output/sheet.hpp"
#include "querying/session/value.hpp"

namespace cpc::client {

/// One of the quantities that an answer or a status lists as its events, and how well it was counted.
struct EventStatus {
    std::string name;
    std::string state = "counting";
    std::string reason;
    double coverage = 1;
    Unit unit = Unit::occurrences;
    /// True if the charge can differ from the raw count.
    bool charged = false;
    /// True if every count is an estimate.
    bool estimated = false;

    bool counted() const { return state == "counting" || state == "scaled"; }
    /// True if virtual machines, inside which it stops, have had more than a trifle of the time.
    bool misses_guests() const { return reason == guests_reason && coverage < 0.999; }
    bool is_time() const { return unit == Unit::nanoseconds; }
    /// How a table shows its counts.
    Style style() const { return is_time() ? Style::duration : Style::count; }
};

/// Reads a reply's list of events.
std::vector<EventStatus> events_of(const Value& list);

/// Writes the member "events".
void write_events(JsonWriter& json, const std::vector<EventStatus>& events);

/// A sentence for each reason why some events were not counted all of the time.
std::vector<std::string> explain_events(const std::vector<EventStatus>& events);

/// "100%", "99.9%": nearly all is never rounded to all.
std::string coverage_text(double coverage);

}  // namespace cpc::client
