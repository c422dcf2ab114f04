#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace cpc::client {

/// A short name for a cgroup, from its path alone: "nginx.service", "alice: session-3.scope" or "docker
/// 0123456789ab". A path that is neither a unit nor a container is unchanged. Names need not be unique.
std::string readable_cgroup(const std::string& path,
                            const std::function<std::string(std::uint32_t uid)>& name_of_user);

}  // namespace cpc::client
