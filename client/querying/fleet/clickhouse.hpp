#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstring>

#include "model/work.hpp"
#include "system/http.hpp"

namespace cpc::client {

/// The bits of the column `marks` in cpc.usage.
enum StoredMark : std::uint8_t { mark_counted = 1, mark_missed = 2, mark_scaled = 4 };

/// A value of the column `detail`, whose numbers begin at 0 for unattributed work.
enum class StoredDetail : std::int8_t {};
constexpr StoredDetail stored_detail(Detail detail) {
    return static_cast<StoredDetail>(raw(detail) + 1);
}
constexpr Detail detail_of(StoredDetail stored) {
    return static_cast<Detail>(raw(stored) - 1);
}

/// An answer in ClickHouse's RowBinary format, read value by value. Throws Error if it ends within a row.
class ResultRows {
public:
    explicit ResultRows(std::string bytes) : bytes_(std::move(bytes)) {}

    bool more() const { return at_ < bytes_.size(); }
    std::size_t position() const { return at_; }
    void seek(std::size_t position) { at_ = position; }
    /// `Number` must be the column's own type.
    template <class Number>
    Number number() {
        Number value;
        std::memcpy(&value, take(sizeof(value)), sizeof(value));
        return value;
    }
    Duration duration() { return Duration(number<std::int64_t>()); }
    WallTime time() { return WallTime(duration()); }
    std::string text();

private:
    const char* take(std::size_t size);

    std::string bytes_;
    std::size_t at_ = 0;
};

/// Rows in the Native format.
struct Block {
    std::string columns;  ///< their names, with commas between
    std::string bytes;
};

/// A connection to the tables of schema/clickhouse. Every failure throws Error.
class ClickHouse {
public:
    explicit ClickHouse(HttpServer server) : http_(std::move(server)) {}

    const std::string& url() const { return http_.server().url; }
    /// Creates or upgrades the tables on this server only. With `cluster`, also the table that spans its
    /// shards.
    void create_tables(const std::optional<std::string>& cluster);

    /// The name of the table that has the whole fleet.
    const std::string& table();
    /// Upgrades a lone server's table of version 1. A cluster's servers must each be upgraded by
    /// `create_tables`.
    void prepare_to_insert();
    /// In a table of version 1, the later columns read as empty.
    ResultRows select(const std::string& sql);
    /// Returns once the shard has stored the block.
    void insert(const Block& block);

private:
    /// The names of the tables on this server that are at version 1.
    std::vector<std::string> outdated_tables();
    void upgrade();
    std::string send(const std::string& settings, std::string_view body);

    HttpClient http_;
    std::string table_;
    bool outdated_ = false;
};

/// Quotes any bytes as an SQL string literal.
std::string sql_text(std::string_view bytes);

/// "1, 2, 3"
template <class Numbers>
std::string sql_list(const Numbers& numbers) {
    return fmt::format("{}", fmt::join(numbers, ", "));
}

/// The UTC day of `end`, counted from 1970. A period that ends at midnight belongs to the day before.
std::uint16_t day_ending(WallTime end);

}  // namespace cpc::client
