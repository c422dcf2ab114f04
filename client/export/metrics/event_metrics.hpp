// Each event has families of its own, so that no sum over labels adds cycles to faults.
#pragma once

#include <string>
#include <vector>

namespace cpc::client {

struct EventMetric {
    std::string event;
    std::size_t column = 0;
    /// The event's part of a family's name, unit included: "cpu_seconds", "cycles_u".
    std::string stem;
    bool nanoseconds = false;
    /// Whether what is charged of it can differ from its count, on some host.
    bool charged = false;
};

/// No two have the same stem.
std::vector<EventMetric> event_metrics(const std::vector<std::string>& events);

}  // namespace cpc::client
