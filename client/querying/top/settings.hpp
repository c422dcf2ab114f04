#pragma once

#include <array>
#include <set>
#include <string>

#include "base/error.hpp"
#include "base/units.hpp"
#include "querying/session/session.hpp"

namespace cpc::client::top {

struct View {
    const char* name;
    std::string_view by;  ///< the name of a dimension
};

inline constexpr std::array<View, 6> views = {{{"threads", "thread"},
                                               {"processes", "process"},
                                               {"commands", "command"},
                                               {"users", "user"},
                                               {"cgroups", "cgroup"},
                                               {"cores", "core"}}};

/// Returns the interval, or throws Error if it is out of range.
inline Duration checked_interval(Duration interval) {
    if (interval < std::chrono::milliseconds(100) || interval > std::chrono::hours(24)) {
        throw Error("use that interval", "it must be from 100ms to 24h");
    }
    return interval;
}

/// What the user has chosen to see.
struct Settings {
    std::size_t view = 0;
    /// Empty: a second when live, and one rollup in a replay.
    std::optional<Duration> interval;
    bool totals = false;
    bool sleepers = false;
    std::string sort = "cpu";  ///< the key of a column
    bool reversed = false;
    std::string search;
    /// The keys of the processes whose threads are shown, or with `expand_all` are not.
    std::set<std::string> toggled;
    bool expand_all = false;

    std::string_view by() const { return views.at(view).by; }
    Duration live_interval() const { return interval.value_or(std::chrono::seconds(1)); }
};

}  // namespace cpc::client::top
