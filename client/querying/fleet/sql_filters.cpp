#include "querying/fleet/sql_filters.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "querying/fleet/clickhouse.hpp"

namespace cpc::client {
namespace {

/// ClickHouse's LIKE and match() read text as UTF-8, which a name need not be. So a pattern becomes a regular
/// expression over the name's bytes in hex.
std::string hex_regex(const std::string& pattern) {
    std::string regex = "^";
    for (const char byte : pattern) {
        regex += byte == '*'   ? "(..)*"
                 : byte == '?' ? "[^89AB].([89AB].)*"
                               : fmt::format("{:02X}", static_cast<unsigned char>(byte));
    }
    return regex + '$';
}

}  // namespace

std::optional<std::string> sql_condition(const Filter& filter) {
    static const std::map<std::string_view, std::string_view> columns = {
        {"uid", "toString(uid)"}, {"user", "user_name"}, {"cgroup", "cgroup"}, {"command", "command"}};
    std::vector<std::string> ways = {fmt::format("toInt8(detail) < {}", raw(stored_detail(filter.detail())))};
    for (const Field* field : filter.fields) {
        const auto column = columns.find(field->name);
        if (column == columns.end()) {
            return std::nullopt;
        }
        for (const std::string& literal : filter.literals) {
            ways.push_back(fmt::format("{} = {}", column->second, sql_text(literal)));
        }
        if (filter.prefix) {
            ways.push_back(fmt::format("position({}, {}) = 1", column->second, sql_text(*filter.prefix)));
        }
        for (const std::string& pattern : filter.wildcards) {
            ways.push_back(fmt::format("match(hex({}), '{}')", column->second, hex_regex(pattern)));
        }
    }
    return fmt::format("({})", fmt::join(ways, " OR "));
}

}  // namespace cpc::client
