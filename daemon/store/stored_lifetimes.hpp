#pragma once

#include <unordered_map>

#include "store/coverage.hpp"

namespace cpc {

/// Learns from the stored rollups which cgroups and users last. It reads nothing until it is asked.
class StoredLifetimes : public Lifetimes {
public:
    explicit StoredLifetimes(Database& database) : database_(database) {}

    /// Notes that there are new rollups to read.
    void appended() { current_ = false; }

    /// Reads the new rollups, if there are any.
    void catch_up();
    /// Stores what is known to last with the workloads of a rollup that has been merged.
    void remember(std::int64_t rollup);

    bool lasts(std::string_view cgroup) override;
    bool lasts(Uid user) override;

private:
    static constexpr std::int32_t lasting_minutes = 12 * 60;

    /// In minutes since 1970. A rollup proves only that there was work at some time within it.
    struct Seen {
        std::int32_t earliest_end;
        std::int32_t latest_start;
        Uid user;

        std::int32_t lifetime() const { return latest_start - earliest_end; }
        bool lasts() const { return lifetime() >= lasting_minutes; }
    };

    bool hash_lasts(std::size_t hash);
    bool surely_lasts(std::size_t hash) const;
    void note(std::size_t hash, const Seen& seen);
    void forget_half();

    Database& database_;
    std::unordered_map<std::size_t, Seen> by_hash_;
    std::int64_t last_read_ = 0;
    std::int32_t now_ = 0;
    bool current_ = false;
};

}  // namespace cpc
