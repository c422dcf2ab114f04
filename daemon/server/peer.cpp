#include "server/peer.hpp"

#include <grp.h>
#include <sys/socket.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace cpc {
namespace {

bool has_group(int socket, gid_t group) {
    socklen_t bytes = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &bytes);
    std::vector<gid_t> groups(bytes / sizeof(gid_t));
    return getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) == 0 &&
           std::ranges::find(groups, group) != groups.end();
}

/// NSpid lists a process's number in each namespace from that of /proc down to its own. Unlike the link
/// in ns/, it can be read without the right to trace the process.
std::optional<bool> in_other_pid_namespace(pid_t pid) {
    if (pid == 0) {
        return true;
    }
    const std::string number = std::to_string(pid);
    const auto status = read_text("/proc/" + number + "/status");
    if (!status) {
        return std::nullopt;
    }
    return status->find("\nNSpid:\t" + number + "\n") == std::string::npos;
}

std::optional<gid_t> find_group(const char* name) {
    group entry{};
    group* found = nullptr;
    std::vector<char> members(1 << 20);
    getgrnam_r(name, &entry, members.data(), members.size(), &found);
    return found != nullptr ? std::optional(entry.gr_gid) : std::nullopt;
}

}  // namespace

RightsGroups find_rights_groups() {
    return {find_group("cpc"), find_group("cpc-label")};
}

Peer identify_peer(int socket, const RightsGroups& groups) {
    ucred credentials{};
    socklen_t bytes = sizeof(credentials);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &bytes) != 0) {
        throw Error::from_errno("identify a client");
    }
    const auto root_or_in = [&](std::optional<gid_t> group) {
        return credentials.uid == 0 || (group && (credentials.gid == *group || has_group(socket, *group)));
    };
    return {.uid = Uid{credentials.uid},
            .pid = Pid{credentials.pid},
            .privileged = root_or_in(groups.readers),
            .may_label = root_or_in(groups.labellers),
            .other_pid_namespace = in_other_pid_namespace(credentials.pid)};
}

}  // namespace cpc
