#include "querying/fleet/sql_filters.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "model/labels.hpp"
#include "querying/fleet/clickhouse.hpp"
#include "querying/fleet/sql_workloads.hpp"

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
        std::string column;
        if (field->type == FieldType::workload) {
            column = sql_workload_field(*field);
            ways.push_back(fmt::format("revision = 0 OR {} = {}", column, sql_text(lost_value)));
        } else if (columns.contains(field->name)) {
            column = columns.at(field->name);
        } else {
            return std::nullopt;
        }
        for (const std::string& literal : filter.literals) {
            ways.push_back(fmt::format("{} = {}", column, sql_text(literal)));
        }
        if (filter.prefix) {
            ways.push_back(fmt::format("position({}, {}) = 1", column, sql_text(*filter.prefix)));
        }
        for (const std::string& pattern : filter.wildcards) {
            ways.push_back(fmt::format("match(hex({}), '{}')", column, hex_regex(pattern)));
        }
    }
    return fmt::format("({})", fmt::join(ways, " OR "));
}

}  // namespace cpc::client
