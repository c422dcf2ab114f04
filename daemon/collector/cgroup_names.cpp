#include "collector/cgroup_names.hpp"

#include <bpf/bpf.h>

#include <cstring>
#include <utility>

#include "bpf/records.h"

namespace cpc {

CgroupPath CgroupNames::path_of(std::uint64_t id) {
    if (const auto known = known_.find(id); known != known_.end()) {
        if (std::exchange(known->second.dropped, false)) {
            ++met_since_sweep_;
        }
        return known->second.path;
    }
    cpc_cgroup entry{};
    std::string path = "/";
    if (bpf_map_lookup_elem(map_fd_, &id, &entry) != 0) {
        // Not a path, so it cannot be mistaken for another cgroup.
        path = "unnamed-cgroup-" + std::to_string(id);
    } else if (entry.parent != 0) {
        const CgroupPath parent = path_of(entry.parent);
        path = (*parent == "/" ? "" : *parent) + "/" +
               std::string(entry.name, strnlen(entry.name, sizeof(entry.name)));
    }
    ++met_since_sweep_;
    return (known_[id] = {entry.parent, std::make_shared<const std::string>(std::move(path))}).path;
}

void CgroupNames::keep_only(const std::unordered_set<std::uint64_t>& in_use) {
    std::unordered_set<std::uint64_t> kept;
    for (const std::uint64_t id : in_use) {
        for (auto known = known_.find(id); known != known_.end() && kept.insert(known->first).second;) {
            known = known_.find(known->second.parent);
        }
    }
    for (auto known = known_.begin(); known != known_.end();) {
        const bool unused = !kept.contains(known->first);
        if (unused) {
            bpf_map_delete_elem(map_fd_, &known->first);
        }
        // The path stays here for one more sweep: the hook may have opened a record in the cgroup since
        // the cut, and found its name already noted.
        const bool forget = std::exchange(known->second.dropped, unused) && unused;
        known = forget ? known_.erase(known) : std::next(known);
    }
    met_since_sweep_ = 0;
}

}  // namespace cpc
