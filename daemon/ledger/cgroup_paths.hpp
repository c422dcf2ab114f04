#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ledger/tasks.hpp"

namespace cpc {

/// Gives equal paths one address, so that they can be compared by it: a service that restarts has a new
/// cgroup of the same name. It also numbers them, so that a checkpoint has each path once.
class CgroupPaths {
public:
    /// What a checkpoint must add and remove.
    struct Changes {
        std::vector<std::pair<std::uint64_t, CgroupPath>> added;
        std::vector<std::uint64_t> removed;
    };

    /// Packed labels are interned here too. Null stays null.
    CgroupPath intern(const CgroupPath& path);
    /// Forgets the paths that nobody else holds. `intern` calls it now and then.
    void drop_unused();

    /// The number under which the checkpoint has this path, or will have after `take_changes`.
    std::uint64_t number_of(const CgroupPath& path);
    Changes take_changes();
    /// Call it before a checkpoint that replaces all others.
    void forget_numbers();
    std::size_t numbered() const { return by_number_.size(); }

    void restore(std::uint64_t number, std::string text);
    CgroupPath path_of(std::uint64_t number) const;

private:
    struct Entry {
        CgroupPath path;
        std::uint64_t number = 0;
    };

    Entry& entry_of(const CgroupPath& path);

    std::unordered_map<std::string_view, Entry> by_text_;
    /// Spares the hashing of a path that is interned already.
    std::unordered_map<const std::string*, Entry*> by_address_;
    std::unordered_map<std::uint64_t, Entry*> by_number_;
    std::uint64_t last_number_ = 0;
    std::size_t added_bytes_ = 0;  ///< since `drop_unused`
    Changes changes_;
};

}  // namespace cpc
