#pragma once

#include <functional>
#include <string>

#include "model/workload_keys.hpp"

namespace cpc {

/// A name for a cgroup that people can read, such as "nginx.service" or "shop/api-7d4f: app". It is the path
/// itself if that has no known form. Two cgroups may get the same name. `name_of_user` is given a uid.
std::string readable_cgroup(const Place& place,
                            const std::function<std::string(std::string_view)>& name_of_user);

/// The first digits of a container's id or a pod's uid, as their own tools list them. Other names stay whole.
std::string without_long_id(const std::string& name);

}  // namespace cpc
