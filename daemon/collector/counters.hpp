#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/ids.hpp"
#include "pmu/event.hpp"

namespace cpc {

/// One event on one CPU: a descriptor, or the reason why there is none.
struct Counter {
    Descriptor fd;
    std::string reason;
};

Counter open_counter(const EventSpec& event, Cpu cpu);

/// The events that `names` stand for, or the default ones. Where cycles cannot be counted, `tsc` is added.
/// An event that no CPU can count has `absent` set. Throws Error.
std::vector<EventSpec> choose_events(const std::optional<std::vector<std::string>>& names);

}  // namespace cpc
