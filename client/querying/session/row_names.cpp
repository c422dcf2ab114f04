#include "querying/session/row_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "model/cgroup_name.hpp"
#include "output/readable.hpp"

namespace cpc::client {

std::vector<std::string> cgroup_names(const std::string& path, const std::optional<std::string>& given,
                                      Origin origin) {
    // This host's names say nothing of other hosts' users.
    const std::string plain = readable_cgroup({path}, [origin](std::string_view number) {
        const Count uid = parse_count(number).value_or(UINT32_MAX);
        return origin == Origin::fleet || uid >= UINT32_MAX ? std::string(number)
                                                            : user_name(static_cast<std::int64_t>(uid));
    });
    return given ? std::vector{*given, plain} : std::vector{plain};
}

std::string without_posing(const std::string& name) {
    constexpr std::array<std::string_view, 11> own = {"",
                                                      "(total)",
                                                      "(unmatched)",
                                                      "(none)",
                                                      "(other)",
                                                      "(unattributed)",
                                                      "(interrupts)",
                                                      "(stolen)",
                                                      "another user",
                                                      "its own threads",
                                                      "its CPU limit"};
    return std::ranges::count(own, name) != 0 ? quote(name) : name;
}

void ContainerUids::add(const Table& table, std::size_t row) {
    if (const auto uid = table.has_key("user") && table.text(row, "in_containers") ? table.integer(row, "uid")
                                                                                   : std::nullopt) {
        uids_.insert(*uid);
    }
}

std::optional<std::string> ContainerUids::note() const {
    constexpr std::size_t most_named = 8;
    std::vector<std::string> named;
    for (const std::int64_t uid : uids_) {
        if (named.size() <= most_named && user_name(uid) != std::to_string(uid)) {
            named.push_back(named.size() < most_named ? fmt::format("{} ({})", uid, user_name(uid))
                                                      : "and more");
        }
    }
    if (named.empty()) {
        return std::nullopt;
    }
    return fmt::format(
        "These uids have work in containers, where they need not be this host's users: {}. --by "
        "user,uid-space "
        "tells that work apart.",
        fmt::join(named, ", "));
}

}  // namespace cpc::client
