#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/count.hpp"
#include "base/units.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace cpc {

/// The code of an Error that says that the file's contents are wrong.
inline constexpr int damaged = EUCLEAN;

/// What stopped a write to the WAL.
enum class WalRefusal { none, limit, disk };

/// One connection to a file that exists, for one thread at a time. Every failure throws Error.
class Database {
public:
    explicit Database(const std::string& path);

    void execute(const std::string& sql);
    /// The first column of the first row; 0 if there is none.
    std::int64_t integer(const std::string& sql);
    std::int64_t last_id() const;
    /// How many rows this connection has changed.
    std::int64_t changes() const;
    /// Reads the whole file.
    void check_integrity();
    /// Whether the last connection to close moves the WAL into the file, as it does at first.
    void checkpoint_on_close(bool wanted);

    /// From now on, a write by this connection that would make the WAL longer fails with ENOSPC.
    void limit_wal(std::int64_t bytes);
    /// What has stopped a write since the last call. It needs limit_wal.
    WalRefusal take_wal_refusal();
    /// Moves the WAL into the file. False if a reader is in the way.
    bool empty_wal();

private:
    friend class Interruption;
    friend class Statement;
    friend class Transaction;

    struct WalLimit;
    /// Owns the limit, which SQLite uses until the connection is closed.
    struct Close {
        std::shared_ptr<WalLimit> limit;
        void operator()(sqlite3* handle) const;
    };

    void check(int result) const;

    std::string path_;
    std::unique_ptr<sqlite3, Close> handle_;
};

/// While it lives, the connection's statements fail soon after `due` turns true.
class Interruption {
public:
    Interruption(Database& database, std::function<bool()> due);
    Interruption(const Interruption&) = delete;
    ~Interruption();

private:
    Database& database_;
    std::function<bool()> due_;
};

/// Rolls back unless it is committed.
class Transaction {
public:
    enum class Mode { read, write };

    Transaction(Database& database, Mode mode);
    Transaction(const Transaction&) = delete;
    ~Transaction();

    void commit() { database_.execute("COMMIT"); }

private:
    Database& database_;
};

class Statement {
public:
    Statement(Database& database, const std::string& sql);

    /// Starts afresh, with these as the first parameters.
    template <class... Values>
    Statement& with(const Values&... values) {
        reset();
        (bind(values), ...);
        return *this;
    }

    /// Each of these sets the next parameter. Strings are bound as blobs.
    void bind(std::nullopt_t);
    void bind(std::string_view bytes);
    void bind(Count count);
    void bind(Duration duration) { bind_integer(duration.count()); }
    void bind(WallTime time) { bind(time.time_since_epoch()); }
    template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
    void bind(T value) { bind_integer(static_cast<std::int64_t>(value)); }
    template <class T>
    void bind(const std::optional<T>& value) {
        value ? bind(*value) : bind(std::nullopt);
    }

    /// Moves to the next row, if there is one.
    bool next();
    void run() { next(); }
    /// The first column of the first row, unless it is NULL or there is none.
    std::optional<std::int64_t> first();

    bool null(int column) const;
    std::int64_t integer(int column) const;
    std::string bytes(int column) const;
    Count count(int column) const;
    WallTime time(int column) const { return WallTime(Duration(integer(column))); }
    template <class Id>
    Id id(int column) const {
        return static_cast<Id>(integer(column));
    }

private:
    void reset();
    void bind_integer(std::int64_t value);

    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
    int bound_ = 0;
};

}  // namespace cpc
