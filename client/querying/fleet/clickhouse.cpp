#include "querying/fleet/clickhouse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "output/printable.hpp"

namespace cpc::client {
namespace {

static_assert(std::endian::native == std::endian::little, "as are ClickHouse's binary formats");

constexpr const char* columns_since_version_1 =
    "WITH '' AS unit, '' AS container, '' AS container_in, '' AS pod, '' AS namespace, '' AS job, '' AS vm, "
    "emptyArrayString() AS label_keys, emptyArrayString() AS label_values, materialize(toInt64(0)) AS "
    "revision, "
    "toFloat64(0) AS capacity ";

/// node.sql, sharded.sql and upgrade_from_1.sql
constexpr std::array<std::string_view, 3> table_scripts = {
#include "clickhouse_tables.inc"
};

/// Splits a script at semicolons that end a line, since a request takes only one statement.
std::vector<std::string> statements_of(std::string_view script) {
    std::vector<std::string> statements;
    for (std::size_t end = 0; (end = script.find(";\n")) != std::string_view::npos;) {
        statements.emplace_back(script.substr(0, end));
        script.remove_prefix(end + 2);
    }
    return statements;
}

}  // namespace

const char* ResultRows::take(std::size_t size) {
    if (size > bytes_.size() - at_) {
        throw Error("read ClickHouse's answer", "it ends within a row");
    }
    at_ += size;
    return bytes_.data() + at_ - size;
}

std::string ResultRows::text() {
    std::size_t size = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const auto byte = number<std::uint8_t>();
        size |= std::size_t{byte & 0x7fU} << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return {take(size), size};
}

std::string ClickHouse::send(const std::string& settings, std::string_view body) {
    // Without wait_end_of_query, an error halfway through the rows would still have status 200.
    auto [status, answer] = http_.post("wait_end_of_query=1" + settings, body);
    if (status == 200) {
        return std::move(answer);
    }
    constexpr std::size_t longest_cause = 400;
    answer = replace_all(answer, http_.server().password, "(password)");
    answer.resize(std::min({answer.size(), answer.find('\n'), answer.find(", e.what()"), longest_cause}));
    throw Error("use ClickHouse at " + url(), fmt::format("it answered {}, {}", status, quote(answer)), 0,
                status == 401 || status == 403 ? "Check the user in the URL, and --password-file." : "");
}

void ClickHouse::create_tables(const std::optional<std::string>& cluster) {
    std::string script(table_scripts[0]);
    if (cluster) {
        script += replace_all(table_scripts[1], "'CLUSTER_NAME'", sql_text(*cluster));
    }
    for (const std::string& statement : statements_of(script)) {
        send("", statement);
    }
    upgrade();
}

std::vector<std::string> ClickHouse::outdated_tables() {
    return list_items(
        send("",
             "SELECT table FROM system.columns WHERE database = 'cpc' AND table IN ('usage', 'all_usage') "
             "GROUP BY table HAVING countIf(name = 'revision') = 0 ORDER BY table DESC FORMAT TabSeparated"));
}

void ClickHouse::upgrade() {
    for (const std::string& name : outdated_tables()) {
        send("", replace_all(statements_of(table_scripts[2]).at(0), "TABLE cpc.usage", "TABLE cpc." + name));
    }
    outdated_ = false;
}

void ClickHouse::prepare_to_insert() {
    const bool alone = table() == "cpc.usage";
    const char* remedy =
        "Run `cpc ship --to URL --create-tables` for each server, as a user who may alter them.";
    if (outdated_ && !alone) {
        throw Error("ship to " + url(), "its tables are at version 1", 0, remedy);
    }
    try {
        if (outdated_) {
            upgrade();
        }
    } catch (const Error& error) {
        throw Error("upgrade the table of version 1", error.what(), 0, remedy);
    }
}

const std::string& ClickHouse::table() {
    if (table_.empty()) {
        // An answer that is not exactly one of these comes from something other than ClickHouse.
        const std::string names = send("",
                                       "SELECT name FROM system.tables WHERE database = 'cpc' AND name IN "
                                       "('all_usage', 'usage') ORDER BY name LIMIT 1 FORMAT TabSeparated");
        if (names != "all_usage\n" && names != "usage\n") {
            throw Error("use ClickHouse at " + url(),
                        names.empty() ? "it has no table cpc.usage" : "the answer is not ClickHouse's", 0,
                        names.empty() ? "Run `cpc ship --to URL --create-tables`."
                                      : "Give the URL of its HTTP port.");
        }
        table_ = "cpc." + names.substr(0, names.size() - 1);
        outdated_ = !outdated_tables().empty();
    }
    return table_;
}

ResultRows ClickHouse::select(const std::string& sql) {
    // Raise the limits only for a long query, since a read-only user may change no setting.
    constexpr std::size_t usual_size = 200'000;
    const std::string limits = fmt::format("&max_query_size={0}&max_ast_elements={0}", sql.size() * 2);
    return ResultRows(send(sql.size() > usual_size ? limits : "",
                           (outdated_ ? columns_since_version_1 : "") + sql + " FORMAT RowBinary"));
}

void ClickHouse::insert(const Block& block) {
    send("&insert_distributed_sync=1&query=INSERT+INTO+" + table() + "+(" + block.columns + ")+FORMAT+Native",
         block.bytes);
}

std::string sql_text(std::string_view bytes) {
    std::string literal = "'";
    for (const char byte : bytes) {
        const bool plain = byte >= ' ' && byte <= '~' && byte != '\'' && byte != '\\';
        literal += plain ? std::string(1, byte) : "\\x" + to_hex({&byte, 1});
    }
    return literal + "'";
}

std::uint16_t day_ending(WallTime end) {
    const auto day = std::chrono::ceil<std::chrono::days>(end).time_since_epoch().count() - 1;
    return static_cast<std::uint16_t>(
        std::clamp<std::int64_t>(day, 0, 49'000));  // ClickHouse 18 ends in 2105
}

}  // namespace cpc::client
