#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "model/workload_keys.hpp"
#include "querying/session/session.hpp"

namespace cpc::client::top {

struct View {
    std::string name;
    std::string by;  ///< the name of a dimension
};

/// The first ten have the keys 1 to 9 and 0.
inline std::vector<View> standard_views() {
    return {{"threads", "thread"},   {"processes", "process"},
            {"commands", "command"}, {"users", "user"},
            {"cgroups", "cgroup"},   {"cores", "core"},
            {"units", "unit"},       {"containers", "container"},
            {"pods", "pod"},         {"namespaces", "namespace"},
            {"jobs", "job"},         {"vms", "vm"}};
}

/// A line of another view, whose work alone is shown.
struct Scope {
    std::size_t view = 0;
    std::string key;
    std::string title;
};

/// Returns the interval, or throws Error if it is out of range.
inline Duration checked_interval(Duration interval) {
    if (interval < std::chrono::milliseconds(100) || interval > std::chrono::hours(24)) {
        throw Error("use that interval", "it must be from 100ms to 24h");
    }
    return interval;
}

/// What the user has chosen to see.
struct Settings {
    std::vector<View> views = standard_views();
    std::size_t view = 0;
    std::optional<Scope> scope;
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
    bool lists_tasks() const { return by() == "thread" || by() == "process"; }
    /// The keys to ask for, to list rows by `first`. Tasks get those of all views, for the scope and the
    /// filter.
    Grouping keys_for(std::string_view first) const;
    Duration live_interval() const { return interval.value_or(std::chrono::seconds(1)); }
};

}  // namespace cpc::client::top
