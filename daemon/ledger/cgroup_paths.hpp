#pragma once

#include <map>
#include <memory>
#include <string>

#include "ledger/tasks.hpp"

namespace cpc {

/// Gives equal paths one address, so that they can be compared by it. A service that restarts has a new
/// cgroup of the same name.
class CgroupPaths {
public:
    CgroupPath intern(const std::string& text) {
        if (paths_.size() >= 2 * kept_ + 64) {
            std::erase_if(paths_, [](const auto& entry) { return entry.second.expired(); });
            kept_ = paths_.size();
        }
        std::weak_ptr<const std::string>& entry = paths_[text];
        CgroupPath path = entry.lock();
        if (!path) {
            entry = path = std::make_shared<const std::string>(text);
        }
        return path;
    }

private:
    std::map<std::string, std::weak_ptr<const std::string>> paths_;
    std::size_t kept_ = 0;
};

}  // namespace cpc
