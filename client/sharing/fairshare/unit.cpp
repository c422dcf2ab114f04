#include "sharing/fairshare/unit.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::client {

Unit choose_unit(const std::vector<Unit>& offered, const std::optional<std::string>& wanted,
                 const SameEvent& same) {
    const auto named = [&](const std::string& name) {
        const auto exact =
            std::find_if(offered.begin(), offered.end(), [&](const Unit& unit) { return unit.name == name; });
        return exact != offered.end() ? exact
                                      : std::find_if(offered.begin(), offered.end(),
                                                     [&](const Unit& unit) { return same(unit.name, name); });
    };
    if (!wanted) {
        for (const char* name : {"cycles", "tsc"}) {
            // A scaled event's time off the counter is estimated, not lost.
            const auto unit = named(name);
            if (unit != offered.end() && unit->counted() &&
                (unit->state == "scaled" || unit->coverage >= 0.5)) {
                return *unit;
            }
        }
    }
    const std::string name = wanted.value_or("cpu-time");
    const auto unit = named(name);
    if (unit != offered.end() && unit->counted()) {
        return *unit;
    }
    std::vector<std::string> names;
    std::string list;
    for (const Unit& other : offered) {
        if (other.counted()) {
            names.push_back(other.name);
            list += (list.empty() ? "" : ", ") + other.name;
        }
    }
    std::string cause = "it is not one of the daemon's events";
    if (unit != offered.end()) {
        cause = "it is " + unit->state + (unit->reason.empty() ? "" : ": " + unit->reason);
    }
    if (cause.ends_with('.')) {
        cause.pop_back();
    }
    throw Error("charge in " + quote(name), cause, 0,
                list.empty() ? "" : "These were counted: " + list + "." + suggest(name, names));
}

}  // namespace cpc::client
