#include "sharing/charging.hpp"

#include <pwd.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "pmu/event.hpp"

namespace cpc::client {

Shares load_shares(const std::string& path, bool for_fleet) {
    const auto text = read_text(path);
    if (!text) {
        throw Error::from_errno("read the shares file " + quote(path));
    }
    if (for_fleet) {
        return parse_shares(*text, path, {});
    }
    return parse_shares(*text, path, [](const std::string& name) {
        const passwd* entry = getpwnam(name.c_str());
        return entry != nullptr ? std::optional(entry->pw_uid) : std::nullopt;
    });
}

Unit unit_of(const Value& events, const std::optional<std::string>& wanted) {
    std::vector<Unit> units;
    for (const Value& event : events.members()) {
        units.push_back({event["name"].text(), units.size(), event["state"].text(), event["reason"].text(),
                         event["coverage"].real().value_or(0)});
    }
    return choose_unit(units, wanted, [](const std::string& first, const std::string& second) {
        try {
            return same_event(resolve_event(first), resolve_event(second));
        } catch (const Error&) {
            // cpu-time and the like, and mistakes, have no other spelling.
            return false;
        }
    });
}

}  // namespace cpc::client
