#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "ledger/tasks.hpp"

namespace cpc {

/// Paths of cgroups, put together from the names that the hook has noted.
class CgroupNames {
public:
    explicit CgroupNames(int map_fd) : map_fd_(map_fd) {}

    CgroupPath path_of(std::uint64_t id);

    /// Whether enough new cgroups have been met that `keep_only` is due.
    bool crowded() const { return met_since_sweep_ >= sweep_after; }
    /// Makes room in the hook's map by dropping every cgroup but those `in_use` and their ancestors.
    void keep_only(const std::unordered_set<std::uint64_t>& in_use);

private:
    static constexpr std::size_t sweep_after = 128;

    struct Known {
        std::uint64_t parent = 0;
        CgroupPath path;
        bool dropped = false;
    };

    int map_fd_;
    std::unordered_map<std::uint64_t, Known> known_;
    std::size_t met_since_sweep_ = 0;
};

}  // namespace cpc
