// What tables call the cgroups and users of an answer's rows.
#pragma once

#include <set>

#include "querying/session/table.hpp"

namespace cpc::client {

/// The names that a cgroup could have, the best first, for `unambiguous_names`. `given` is the field
/// cgroup_name.
std::vector<std::string> cgroup_names(const std::string& path, const std::optional<std::string>& given,
                                      Origin origin);

/// `name`, in quotes if it is empty or could be taken for a row of the table's own, such as "(total)".
std::string without_posing(const std::string& name);

/// Gathers the uids whose sums have work in containers, where the host's name for them may be wrong.
class ContainerUids {
public:
    void add(const Table& table, std::size_t row);
    /// Empty unless the host has a name for one of them.
    std::optional<std::string> note() const;

private:
    std::set<std::int64_t> uids_;
};

}  // namespace cpc::client
