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
    cpcq_grouping by;
};

inline constexpr std::array<View, 6> views = {{{"threads", CPCQ_BY_THREAD},
                                               {"processes", CPCQ_BY_PROCESS},
                                               {"commands", CPCQ_BY_COMMAND},
                                               {"users", CPCQ_BY_USER},
                                               {"cgroups", CPCQ_BY_CGROUP},
                                               {"cores", CPCQ_BY_CORE}}};

/// Throws Error.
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

    cpcq_grouping by() const { return views.at(view).by; }
    Duration live_interval() const { return interval.value_or(std::chrono::seconds(1)); }
};

}  // namespace cpc::client::top
