#pragma once

#include <sys/types.h>

#include <optional>

#include "base/ids.hpp"

namespace cpc {

/// The client at the other end of a connection, as the kernel identifies it.
struct Peer {
    Uid uid{};
    Pid pid{};  ///< 0 if the client is outside the daemon's pid namespace
    /// Root or a member of group cpc.
    bool privileged = false;
    /// Root or a member of group cpc-label.
    bool may_label = false;
    /// True if the client is in another pid namespace than the daemon. Unset if /proc hides the process.
    std::optional<bool> other_pid_namespace;

    std::optional<Uid> viewer() const { return privileged ? std::nullopt : std::optional(uid); }
};

/// The ids of the groups that give rights, where they exist.
struct RightsGroups {
    std::optional<gid_t> readers;
    std::optional<gid_t> labellers;
};

/// It may ask a directory service, so do not call it on the loop.
RightsGroups find_rights_groups();

/// Throws Error.
Peer identify_peer(int socket, const RightsGroups& groups);

}  // namespace cpc
