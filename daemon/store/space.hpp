#pragma once

#include <cstdint>
#include <functional>

#include "store/sqlite.hpp"

namespace cpc {

/// Divides max-disk between the database and its WAL, and holds each to its share. SQLite itself refuses a
/// write that would pass either, so the cap does not rest on an estimate.
class Space {
public:
    /// `too_large`: the change does not fit even into an empty WAL.
    enum class Outcome { written, database_full, too_large };
    /// Whether a commit is synced to disk. An unsynced commit is still atomic, and the next sync covers it.
    enum class Durable { no, yes };

    /// `database` is the only connection that writes. A cap of 0 means no limit.
    Space(Database& database, std::uint64_t cap_bytes);

    /// Runs `change` in a transaction. Throws Error if the disk is full or a reader keeps the WAL full.
    Outcome write(Durable durable, const std::function<void()>& change);

    /// The fraction of the database's share that is in use.
    double fullness();
    /// Gives some free pages back to the file system. False if too few are free to be worth moving.
    bool shrink();

    /// About how many rows fit into the database, and how many one transaction should touch.
    std::size_t capacity_rows() const;
    std::size_t transaction_rows() const;

private:
    void limit_pages();

    Database& database_;
    std::int64_t page_bytes_;
    std::int64_t wal_bytes_;
    std::int64_t pages_;
    bool shrinking_ = false;
};

}  // namespace cpc
