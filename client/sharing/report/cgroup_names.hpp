#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace cpc::client {

/// "nginx.service", "alice: session-3.scope" or "docker 0123456789ab", from the path alone. One that is
/// neither a systemd unit nor a container stays as it is. Two paths may get the same name.
std::string readable_cgroup(const std::string& path,
                            const std::function<std::string(std::uint32_t uid)>& name_of_user);

}  // namespace cpc::client
