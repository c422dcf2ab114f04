#include "sharing/report/cgroup_names.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string_view>

#include "base/count.hpp"
#include "output/printable.hpp"

namespace cpc::client {
namespace {

using Text = std::string_view;

std::optional<Text> between(Text text, Text prefix, Text suffix) {
    if (text.size() <= prefix.size() + suffix.size() || !text.starts_with(prefix) ||
        !text.ends_with(suffix)) {
        return std::nullopt;
    }
    return text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
}

/// systemd writes a dash that is no separator as \x2d.
std::string with_dashes(Text unit) {
    return replace_all(unit, "\\x2d", "-");
}

/// The first digits of a container's id, as its runtime lists them.
std::optional<std::string> short_id(std::optional<Text> id) {
    if (!id || id->size() != 64 || id->find_first_not_of("0123456789abcdef") != Text::npos) {
        return std::nullopt;
    }
    return std::string(id->substr(0, 12));
}

/// The first digits of the uid in "kubepods-burstable-podUID.slice" or "podUID".
std::optional<Text> pod_of(Text part) {
    const std::size_t at = part.starts_with("kubepods-") ? part.find("-pod") + 1 : 0;
    const auto uid = between(part.substr(at), "pod", "");
    return uid && uid->size() >= 32 ? std::optional(uid->substr(0, 8)) : std::nullopt;
}

std::optional<std::string> unit_or_container(Text parent, Text part) {
    constexpr std::array<std::pair<Text, const char*>, 5> runtimes = {{{"docker-", "docker "},
                                                                       {"libpod-", "podman "},
                                                                       {"cri-containerd-", "containerd "},
                                                                       {"nerdctl-", "containerd "},
                                                                       {"crio-", "cri-o "}}};
    for (const auto& [prefix, runtime] : runtimes) {
        if (const auto id = short_id(between(part, prefix, part.ends_with(".scope") ? ".scope" : ""))) {
            return runtime + *id;
        }
    }
    if (const auto id = short_id(part)) {
        return (parent == "docker" ? "docker " : "container ") + *id;
    }
    if (const auto name = between(part, "lxc.payload.", "")) {
        return "lxc " + std::string(*name);
    }
    if (const auto name = between(part, "machine-", ".scope")) {
        return "machine " + with_dashes(*name);
    }
    for (const Text type : {".service", ".scope", ".socket", ".mount", ".swap"}) {
        if (between(part, "", type)) {
            return with_dashes(part);
        }
    }
    return std::nullopt;
}

/// Whether this part of a path only groups units or containers, as a slice does.
bool is_grouping(Text part) {
    constexpr std::array<Text, 5> names = {"docker", "libpod_parent", "kubepods", "burstable", "besteffort"};
    return part.ends_with(".slice") || between(part, "user@", ".service") || pod_of(part) ||
           std::ranges::find(names, part) != names.end();
}

}  // namespace

std::string readable_cgroup(const std::string& path,
                            const std::function<std::string(std::uint32_t uid)>& name_of_user) {
    // Keep the outermost owner: a user who may create cgroups could name them after anyone.
    std::string owner;
    Text parent;
    for (Text rest = path; rest.starts_with('/');) {
        const Text part = rest.substr(1, rest.find('/', 1) - 1);
        rest.remove_prefix(1 + part.size());
        if (rest.empty() || !is_grouping(part)) {
            const auto name = unit_or_container(parent, part);
            return name ? owner + *name + std::string(rest) : path;
        }
        const auto uid = parse_count(between(part, "user-", ".slice").value_or(""));
        if (owner.empty() && uid && *uid <= std::numeric_limits<std::uint32_t>::max()) {
            owner = name_of_user(static_cast<std::uint32_t>(*uid)) + ": ";
        } else if (const auto pod = pod_of(part); pod && owner.empty()) {
            owner = "pod " + std::string(*pod) + ": ";
        }
        parent = part;
    }
    return path;
}

}  // namespace cpc::client
