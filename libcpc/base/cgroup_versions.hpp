#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace cpc {

struct CgroupVersions {
    bool has_v2 = false;
    bool cpu_on_v1 = false;
};

/// `membership` is the text of /proc/self/cgroup, whose lines are like "0::/" and "3:cpu,cpuacct:/".
inline CgroupVersions cgroup_versions(const std::string& membership) {
    CgroupVersions versions;
    for (const std::string& line : split(membership, '\n')) {
        const std::vector<std::string> fields = split(line, ':');
        versions.has_v2 = versions.has_v2 || line.starts_with("0::");
        versions.cpu_on_v1 = versions.cpu_on_v1 || (!line.starts_with("0::") && fields.size() > 2 &&
                                                    std::ranges::count(split(fields[1], ','), "cpu") != 0);
    }
    return versions;
}

}  // namespace cpc
