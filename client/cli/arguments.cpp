#include "cli/arguments.hpp"

#include <pwd.h>

#include <limits>

#include "base/count.hpp"
#include "base/text.hpp"
#include "cli/times.hpp"

namespace cpc::client {

std::optional<std::string> Arguments::text(const std::string& option) const {
    const auto found = values.find(option);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::int64_t> Arguments::integer(const std::string& option, std::int64_t least,
                                               std::int64_t most) const {
    return parsed(option, [&](const std::string& typed) {
        const auto number = parse_count(typed);
        if (!number || *number < static_cast<Count>(least) || *number > static_cast<Count>(most)) {
            throw Error("read " + quote(typed), "it is not a whole number from " + std::to_string(least) +
                                                    " to " + std::to_string(most));
        }
        return static_cast<std::int64_t>(*number);
    });
}

std::optional<Duration> Arguments::duration(const std::string& option) const {
    return parsed(option, [](const std::string& typed) {
        const Duration length = parse_duration(typed);
        if (length == Duration::zero()) {
            throw Error("use " + quote(typed), "it must be longer than zero");
        }
        return length;
    });
}

std::optional<WallTime> Arguments::time(const std::string& option, WallTime now) const {
    return parsed(option, [&](const std::string& typed) { return parse_time(typed, now); });
}

std::vector<std::string> Arguments::all(const std::string& option) const {
    const auto found = repeated.find(option);
    return found != repeated.end() ? found->second : std::vector<std::string>();
}

std::int64_t parse_user(const std::string& typed) {
    if (const auto number = parse_count(typed); number && *number <= std::numeric_limits<uid_t>::max()) {
        return static_cast<std::int64_t>(*number);
    }
    const passwd* entry = getpwnam(typed.c_str());
    if (entry == nullptr) {
        throw Error("find the user " + quote(typed), "there is none of that name", 0,
                    typed.find(',') != std::string::npos ? "A filter takes one user, not a list."
                                                         : "Give a name from `getent passwd`, or a number.");
    }
    return entry->pw_uid;
}

void Arguments::require_with(const std::string& option, const std::string& needed) const {
    if (has(option) && !has(needed)) {
        throw Error("use " + option, "it needs " + needed);
    }
}

}  // namespace cpc::client
