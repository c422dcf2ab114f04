#pragma once

#include <set>

#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

/// Finds the users and cgroups of a shares file that match no work, as a mistyped one never does.
class UnusedEntries {
public:
    /// `shares` must outlive this object.
    explicit UnusedEntries(const Shares& shares);

    /// Strikes off every entry that the work matches, even one that loses the work to a closer entry.
    void add_work(const User& user, std::string_view cgroup);
    /// A sentence for each entry that is left, in the file's order.
    std::vector<std::string> notes() const;

private:
    const Shares& shares_;
    std::set<std::uint32_t> uids_;
    std::set<std::string_view> user_names_;
    std::set<std::string_view> cgroups_;
};

}  // namespace cpc::client
