#include "sharing/fairshare/unused_entries.hpp"

#include <map>

#include "base/text.hpp"

namespace cpc::client {

UnusedEntries::UnusedEntries(const Shares& shares) : shares_(shares) {
    for (const Account& account : shares.accounts()) {
        for (const auto& [user, line] : account.users) {
            if (user.uid) {
                uids_.insert(*user.uid);
            } else {
                user_names_.insert(user.name);
            }
        }
        for (const auto& [cgroup, line] : account.cgroups) {
            cgroups_.insert(cgroup);
        }
    }
}

void UnusedEntries::add_work(const User& user, std::string_view cgroup) {
    if (user.uid) {
        uids_.erase(*user.uid);
    }
    user_names_.erase(user.name);
    for (; cgroup.starts_with('/'); cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
        cgroups_.erase(cgroup);
    }
    cgroups_.erase("/");
}

std::vector<std::string> UnusedEntries::notes() const {
    std::multimap<std::size_t, std::string> by_line;
    for (const Account& account : shares_.accounts()) {
        const auto add = [&](std::size_t line, const std::string& entry) {
            by_line.emplace(line, shares_.place(line) + ": " + entry + " of the account " +
                                      quote(account.name) + " matches no work in this report.");
        };
        for (const auto& [user, line] : account.users) {
            if (user.uid ? uids_.contains(*user.uid) : user_names_.contains(user.name)) {
                add(line, describe(user));
            }
        }
        for (const auto& [cgroup, line] : account.cgroups) {
            if (cgroups_.contains(cgroup)) {
                add(line, "the cgroup " + quote(cgroup));
            }
        }
    }
    std::vector<std::string> notes;
    notes.reserve(by_line.size());
    for (auto& [line, note] : by_line) {
        notes.push_back(std::move(note));
    }
    return notes;
}

}  // namespace cpc::client
