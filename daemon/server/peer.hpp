#pragma once

#include <sys/types.h>

#include <optional>

#include "base/ids.hpp"

namespace cpc {

/// Who is at the other end of a connection, by the kernel's word.
struct Peer {
    Uid uid{};
    Pid pid{};  ///< 0 if it is outside the daemon's pid namespace
    /// Root or a member of group cpc.
    bool privileged = false;
    /// Whether it may number tasks differently from the daemon. Unset if /proc hides the process.
    std::optional<bool> other_pid_namespace;

    std::optional<Uid> viewer() const { return privileged ? std::nullopt : std::optional(uid); }
};

/// The id of group cpc, if there is one. It may ask a directory service, so do not call it on the loop.
std::optional<gid_t> find_reader_group();

/// Throws Error.
Peer identify_peer(int socket, std::optional<gid_t> reader_group);

}  // namespace cpc
