#pragma once

#include "sharing/govern/plan.hpp"

namespace cpc::test {

/// One table of a shares file, five lines long, with its cgroups on the last.
inline std::string account(const std::string& name, int shares, const std::vector<std::string>& cgroups,
                           const std::string& parent = "") {
    std::string text = "[[account]]\nname = '" + name + "'\nshares = " + std::to_string(shares) + "\n" +
                       (parent.empty() ? "" : "parent = '" + parent + "'") + "\ncgroups = [";
    for (const std::string& cgroup : cgroups) {
        text += "'" + cgroup + "',";
    }
    return text + "]\n";
}

inline client::govern::Plan plan(const std::string& file) {
    return client::govern::plan_of(client::parse_shares(file, "shares.toml", {}));
}

/// Accounts a, b, c and so on, each with the cgroup of its name.
inline std::string flat(const std::vector<int>& shares) {
    std::string text;
    for (std::string name = "a"; const int share : shares) {
        text += account(name, share, {"/" + name});
        ++name[0];
    }
    return text;
}

}  // namespace cpc::test
