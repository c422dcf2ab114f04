#include "ledger/cgroup_paths.hpp"

#include <utility>

namespace cpc {

CgroupPaths::Entry& CgroupPaths::entry_of(const CgroupPath& path) {
    if (const auto known = by_address_.find(path.get()); known != by_address_.end()) {
        return *known->second;
    }
    const auto [entry, fresh] = by_text_.try_emplace(*path, Entry{path});
    if (fresh) {
        by_address_[path.get()] = &entry->second;
        added_bytes_ += 128 + path->size();
    }
    return entry->second;
}

CgroupPath CgroupPaths::intern(const CgroupPath& path) {
    if (added_bytes_ > 64 * by_text_.size() + 8192) {
        drop_unused();
    }
    return path ? entry_of(path).path : nullptr;
}

void CgroupPaths::drop_unused() {
    std::erase_if(by_text_, [&](const auto& text_and_entry) {
        const Entry& entry = text_and_entry.second;
        if (entry.path.use_count() > 1) {
            return false;
        }
        by_address_.erase(entry.path.get());
        if (by_number_.erase(entry.number) != 0) {
            changes_.removed.push_back(entry.number);
        }
        return true;
    });
    added_bytes_ = 0;
}

std::uint64_t CgroupPaths::number_of(const CgroupPath& path) {
    Entry& entry = entry_of(path);
    if (entry.number == 0) {
        entry.number = ++last_number_;
        by_number_[entry.number] = &entry;
        changes_.added.emplace_back(entry.number, entry.path);
    }
    return entry.number;
}

CgroupPaths::Changes CgroupPaths::take_changes() {
    return std::exchange(changes_, {});
}

void CgroupPaths::forget_numbers() {
    for (const auto& [number, entry] : std::exchange(by_number_, {})) {
        entry->number = 0;
    }
    changes_ = {};
}

void CgroupPaths::restore(std::uint64_t number, std::string text) {
    Entry& entry = entry_of(std::make_shared<const std::string>(std::move(text)));
    entry.number = number;
    by_number_[number] = &entry;
    last_number_ = std::max(last_number_, number);
}

CgroupPath CgroupPaths::path_of(std::uint64_t number) const {
    return by_number_.at(number)->path;
}

}  // namespace cpc
