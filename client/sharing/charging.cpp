#include "sharing/charging.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <climits>
#include <span>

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

/// By this host's user database as it is now. A directory service need not list a group's members, so the
/// user's groups are asked for instead.
class GroupMembership {
public:
    bool operator()(const User& user, const std::string& group_name) {
        const auto [known, fresh] = groups_.try_emplace(user.name);
        if (const passwd* entry = fresh ? getpwnam(user.name.c_str()) : nullptr) {
            const gid_t primary = entry->pw_gid;
            std::vector<gid_t> ids(NGROUPS_MAX);
            int count = NGROUPS_MAX;
            getgrouplist(user.name.c_str(), primary, ids.data(), &count);
            for (const gid_t id : std::span(ids).first(std::min(count, NGROUPS_MAX))) {
                if (const group* found = getgrgid(id)) {
                    known->second.insert(found->gr_name);
                }
            }
        }
        return known->second.contains(group_name);
    }

private:
    std::map<std::string, std::set<std::string>> groups_;
};

}  // namespace

Shares load_shares(const std::string& path, bool for_fleet) {
    const std::string text = read_toml_text(path, "the shares file");
    if (for_fleet) {
        return parse_shares(text, path, {}, GroupMembership());
    }
    return parse_shares(
        text, path,
        [](const std::string& name) {
            const passwd* entry = getpwnam(name.c_str());
            return entry != nullptr ? std::optional(entry->pw_uid) : std::nullopt;
        },
        GroupMembership());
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
