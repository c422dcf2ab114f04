#include "ledger/cgroup_paths.hpp"

namespace cpc {

CgroupPath CgroupPaths::intern(const CgroupPath& path) {
    if (!path || has(path)) {
        return path;
    }
    if (added_bytes_ > 64 * by_text_.size() + 8192) {
        drop_unused();
    }
    const auto [entry, fresh] = by_text_.try_emplace(*path, path);
    if (fresh) {
        addresses_.insert(path.get());
        added_bytes_ += 128 + path->size();
    }
    return entry->second;
}

void CgroupPaths::drop_unused() {
    std::erase_if(by_text_, [&](const auto& text_and_path) {
        const CgroupPath& path = text_and_path.second;
        return path.use_count() == 1 && addresses_.erase(path.get()) != 0;
    });
    added_bytes_ = 0;
}

}  // namespace cpc
