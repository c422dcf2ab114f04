#pragma once

#include <linux/magic.h>
#include <sys/vfs.h>

#include <string>

#include "base/error.hpp"

namespace cpc::client {

/// The mount point of cgroup v2. Throws an Error about `operation` if there is none.
inline std::string cgroup_mount(const std::string& operation) {
    for (const char* root : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
        struct statfs mount {};
        if (statfs(root, &mount) == 0 && mount.f_type == CGROUP2_SUPER_MAGIC) {
            return root;
        }
    }
    throw Error(operation, "cgroup v2 is not mounted at /sys/fs/cgroup", 0,
                "Boot with systemd.unified_cgroup_hierarchy=1.");
}

}  // namespace cpc::client
