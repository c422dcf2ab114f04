#pragma once

#include <sys/types.h>

#include <optional>

namespace cpc::client {

/// The user who made the other end of a connected TCP socket. Empty if that end is not on this host, or has
/// been closed. Throws Error if the kernel cannot be asked.
std::optional<uid_t> local_peer_uid(int socket);

}  // namespace cpc::client
