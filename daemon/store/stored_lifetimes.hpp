#pragma once

#include <unordered_map>

#include "store/coverage.hpp"

namespace cpc {

/// Learns from the stored rollups which cgroups and users last. It reads nothing until it is asked, which a
/// host with few cgroups never does.
class StoredLifetimes : public Lifetimes {
public:
    explicit StoredLifetimes(Database& database) : database_(database) {}

    /// Notes that there are new rollups to read.
    void appended() { current_ = false; }

    bool lasts(std::string_view cgroup) override;
    bool lasts(Uid user) override;

private:
    /// In minutes since 1970. A rollup proves only that there was work at some time within it.
    struct Seen {
        std::int32_t earliest_end;
        std::int32_t latest_start;
        Uid user;

        std::int32_t lifetime() const { return latest_start - earliest_end; }
        bool lasts() const { return lifetime() >= 12 * 60; }
    };

    bool hash_lasts(std::size_t hash);
    void catch_up();
    void note(std::size_t hash, const Seen& seen);
    void forget_half();

    Database& database_;
    std::unordered_map<std::size_t, Seen> by_hash_;
    std::int64_t last_read_ = 0;
    std::int32_t now_ = 0;
    bool current_ = false;
};

}  // namespace cpc
