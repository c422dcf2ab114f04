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
    /// True if the client is in another pid namespace than the daemon. Unset if /proc hides the process.
    std::optional<bool> other_pid_namespace;

    std::optional<Uid> viewer() const { return privileged ? std::nullopt : std::optional(uid); }
};

/// The id of group cpc, if there is one. It may ask a directory service, so do not call it on the loop.
std::optional<gid_t> find_reader_group();

/// Throws Error.
Peer identify_peer(int socket, std::optional<gid_t> reader_group);

}  // namespace cpc
