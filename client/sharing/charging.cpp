#include "sharing/charging.hpp"

#include <pwd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/toml_file.hpp"
#include "base/words.hpp"
#include "pmu/event.hpp"

namespace cpc::client {
namespace {

bool spell_one_event(const std::string& first, const std::string& second) {
    try {
        return same_event(resolve_event(first), resolve_event(second));
    } catch (const Error&) {
        // Built-in quantities, and mistakes, have no other spelling.
        return false;
    }
}

}  // namespace

Shares load_shares(const std::string& path, bool for_fleet) {
    const std::string text = read_toml_text(path, "the shares file");
    if (for_fleet) {
        return parse_shares(text, path, {});
    }
    return parse_shares(text, path, [](const std::string& name) {
        const passwd* entry = getpwnam(name.c_str());
        return entry != nullptr ? std::optional(entry->pw_uid) : std::nullopt;
    });
}

EventStatus choose_unit(const std::vector<EventStatus>& offered, const std::optional<std::string>& wanted) {
    const auto named = [&](const std::string& name) {
        const auto exact = std::ranges::find(offered, name, &EventStatus::name);
        return exact != offered.end() ? exact : std::ranges::find_if(offered, [&](const EventStatus& event) {
            return event.name == lower_case(name) || spell_one_event(event.name, name);
        });
    };
    if (!wanted) {
        for (const char* name : {"cycles", "tsc"}) {
            // A scaled event's time off the counter is estimated, not lost.
            const auto unit = named(name);
            if (unit != offered.end() && unit->counted() && !unit->misses_guests() &&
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
    for (const EventStatus& other : offered) {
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
