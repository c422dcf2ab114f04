#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cpc::client {

/// An event that work could be charged in, and how well it was counted.
struct Unit {
    std::string name;
    std::size_t event = 0;  ///< its place among an answer's events
    std::string state = "counting";
    std::string reason;
    double coverage = 1;

    bool counted() const { return state == "counting" || state == "scaled"; }
    /// Whether its counts are nanoseconds.
    bool is_time() const { return name == "cpu-time" || name == "cpu-clock" || name == "task-clock"; }
};

/// Whether two spellings mean one event.
using SameEvent = std::function<bool(const std::string&, const std::string&)>;

/// The one that is `wanted`; else cycles, tsc or cpu-time, whichever is the first to be known for at least
/// half of the time. Throws Error if the one that is wanted was not counted.
Unit choose_unit(const std::vector<Unit>& offered, const std::optional<std::string>& wanted,
                 const SameEvent& same = std::equal_to<>());

}  // namespace cpc::client
