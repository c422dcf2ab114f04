#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/units.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// The size of a file, or 0 if there is none.
std::int64_t size_of(const std::string& path);

/// Divides max-disk between the database and its WAL, and holds each to its share. SQLite itself refuses a
/// write that would pass either, so the cap does not rest on an estimate. A file system with less
/// room than max-disk lowers the cap to what it has.
class Space {
public:
    /// `too_large`: the change does not fit even into an empty WAL.
    enum class Outcome { written, database_full, too_large };
    /// Whether a commit is synced to disk. An unsynced commit is still atomic, and the next sync covers it.
    enum class Durable { no, yes };

    /// `database` is the only connection that writes. A cap of 0 means no limit.
    Space(Database& database, std::string file, std::uint64_t cap_bytes);

    /// Sets the shares anew, from the room that the file system has now.
    void measure();
    /// Whether the file system, and not max-disk, sets the limit.
    bool disk_is_short() const { return pages_ < capped_.pages; }
    /// Says that more time has been counted, whether or not it could be stored.
    void time_passed(Duration time) { short_for_ = disk_is_short() ? short_for_ + time : Duration{}; }
    /// Whether the disk has been short for less than a day. It may then soon have room again, so it costs no
    /// bill: the counts wait in memory instead. After that, the room that it has is the cap.
    bool shortage_may_pass() const { return disk_is_short() && short_for_ < std::chrono::hours(24); }

    /// Runs `change` in a transaction. Throws Error if the disk is full or a reader keeps the WAL full.
    Outcome write(Durable durable, const std::function<void()>& change);

    /// The fraction of the database's share that is in use.
    double fullness();
    /// Gives some free pages back to the file system. False if too few are free to be worth moving.
    bool shrink();

    /// About how many rows fit into the database, and how many one transaction should touch.
    std::size_t capacity_rows() const;
    std::size_t transaction_rows() const;
    /// How many rows one step of pruning should hold in memory.
    std::size_t step_rows() const;

private:
    struct Shares {
        std::int64_t pages = 0;
        std::int64_t wal_bytes = 0;
    };

    Shares divide(std::int64_t bytes) const;

    Database& database_;
    std::string file_;
    std::int64_t page_bytes_;
    Shares capped_;
    std::int64_t wal_bytes_ = 0;
    std::int64_t pages_ = 0;
    Duration short_for_{};
    bool shrinking_ = false;
};

}  // namespace cpc
