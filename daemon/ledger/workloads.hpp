#pragma once

#include <map>
#include <optional>
#include <string>

#include "ledger/interval.hpp"

namespace cpc {

/// Totals by owner, cgroup and command, from which those by user, cgroup or command are summed.
class Workloads {
public:
    struct Key {
        Owner owner;
        CgroupPath cgroup;                   ///< null: other cgroups
        std::optional<std::string> command;  ///< empty: other commands

        auto operator<=>(const Key&) const = default;
    };

    /// Past this many keys, new commands go to "other"; past twice as many, new cgroups too. Without a
    /// bound, years of short-lived names would fill the memory.
    static constexpr std::size_t detailed_keys = 8192;

    /// Returns the key under which the gain was summed.
    const Key& add(const Usage& gain);
    void restore(const Key& key, const Counts& counts) { totals_[key] = counts; }
    const std::map<Key, Counts>& totals() const { return totals_; }

private:
    std::map<Key, Counts> totals_;
};

}  // namespace cpc
