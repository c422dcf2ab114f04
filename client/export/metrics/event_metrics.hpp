// Each event has families of its own, so that no sum over labels adds cycles to faults.
#pragma once

#include <string>
#include <vector>

#include "querying/session/events.hpp"

namespace cpc::client {

struct EventMetric {
    std::string event;
    std::size_t column = 0;
    /// The event's part of a family's name, unit included: "cpu_seconds", "cycles_u".
    std::string stem;
    bool nanoseconds = false;
    /// Whether the event's charge can differ from its count, on some host.
    bool charged = false;
    bool estimated = false;
};

/// Names the metrics of each event. No two events get the same stem.
std::vector<EventMetric> event_metrics(const std::vector<EventStatus>& events);

}  // namespace cpc::client
