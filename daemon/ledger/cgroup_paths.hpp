#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "ledger/tasks.hpp"

namespace cpc {

/// Gives equal paths one address, so that they can be compared by it: a service that restarts has a new
/// cgroup of the same name.
class CgroupPaths {
public:
    /// Packed labels are interned here too. Null stays null.
    CgroupPath intern(const CgroupPath& path);
    /// Whether `intern` would return this very pointer.
    bool has(const CgroupPath& path) const { return addresses_.contains(path.get()); }
    /// Forgets the paths that nobody else holds. `intern` calls it now and then.
    void drop_unused();

private:
    std::unordered_map<std::string_view, CgroupPath> by_text_;
    /// Spares the hashing of a path that is interned already.
    std::unordered_set<const std::string*> addresses_;
    std::size_t added_bytes_ = 0;  ///< since `drop_unused`
};

}  // namespace cpc
