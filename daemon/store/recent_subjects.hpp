#pragma once

#include <optional>
#include <unordered_map>

#include "store/coverage.hpp"

namespace cpc {

/// Learns from the stored rollups when each cgroup, pod and container has had work. Most labels come before
/// their subject's first rollup, and this spares each of those a search of the last day. It reads nothing
/// until it is asked.
class RecentSubjects {
public:
    /// `node` is the setting node-cgroup.
    RecentSubjects(Database& database, std::string_view node) : database_(database), node_(node) {}

    /// Reads the new rollups, and may forget those that ended by `since`.
    void catch_up(WallTime since);
    /// From the end of the first rollup that may have work of the subject to the end of the last. Empty if
    /// none has.
    std::optional<Span> work_of(const std::string& subject) const;

private:
    void note(std::string_view path, const Span& ends);
    void forget_older_half();

    Database& database_;
    std::string_view node_;
    std::unordered_map<std::size_t, Span> by_hash_;
    std::int64_t last_read_ = 0;
};

}  // namespace cpc
