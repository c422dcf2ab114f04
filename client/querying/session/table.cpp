#include "querying/session/table.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/cgroup_name.hpp"
#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {

std::optional<std::int64_t> Table::integer(std::size_t row, const char* field) const {
    const FieldValue value = store->field(row, field);
    const auto* number = std::get_if<std::int64_t>(&value);
    return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::optional<std::string> Table::text(std::size_t row, const char* field) const {
    return text_of(store->field(row, field));
}

Amount Table::count(std::size_t row, std::size_t event, Part part) const {
    return event < events.size() ? store->amount(row, event, part) : Amount::unknown();
}

Amount Table::total(std::size_t event, Part part) const {
    Amount sum;
    for (std::size_t row = 0; row < rows(); ++row) {
        sum += count(row, event, part);
    }
    return sum;
}

bool has_much_unattributed(const Table& table) {
    const Count time = table.unattributed.empty() ? 0 : table.unattributed[cpu_time_column].value;
    return time > Count(table.elapsed.count()) / 1000;
}

bool Table::has_key(std::string_view name) const {
    return std::ranges::find(keys, name) != keys.end();
}

bool Table::has_column(std::string_view name) const {
    return std::ranges::find(columns, name, &KeyField::name) != columns.end();
}

std::size_t Table::event_index(std::string_view name) const {
    return std::ranges::find(events, name, &EventStatus::name) - events.begin();
}

std::vector<std::string> Table::lost_keys(std::size_t row) const {
    const Row::Kind kind = head(row).kind;
    return kind == Row::Kind::keyed    ? std::vector<std::string>()
           : kind == Row::Kind::folded ? split(text(row, "lost").value_or(""), ',')
                                       : keys;
}

std::optional<std::string> Table::key_text(std::size_t row, const std::string& key) const {
    if (has_column(key)) {
        return text(row, key.c_str());
    }
    const SharedDimension dimension = dimension_named(key);
    const Field& first = dimension->fields.front();
    const std::string& field = first.name;
    const auto uid = first.type == FieldType::uid ? integer(row, field.c_str()) : std::nullopt;
    return uid ? user_name(*uid) : text(row, field.c_str());
}

std::string Table::key_name(std::size_t row, const std::string& key) const {
    const auto plain = key_text(row, key);
    const bool is_task = key == "thread" || key == "process";
    const auto name =
        is_task ? text(row, key == "process" && has_key("thread") ? "command" : "name") : std::nullopt;
    if (is_task && integer(row, (key + "_id").c_str())) {
        return (plain ? *plain + ' ' : "") + name.value_or("");
    }
    if (!plain) {
        return std::ranges::count(lost_keys(row), key) != 0 ? "(other)" : "(none)";
    }
    if (const auto containers = key == "user" ? text(row, "in_containers") : std::nullopt) {
        return containers == "all" ? text(row, "uid").value_or("") + " (container)"
                                   : *plain + " (and containers)";
    }
    if (key == "container" || key == "pod") {
        const auto unit = key == "container" ? text(row, "container_in") : std::nullopt;
        return without_long_id(*plain) + (unit ? " in " + *unit : "");
    }
    return key == "core" ? "CPU " + *plain : *plain;
}

std::optional<std::int64_t> Table::unique_id(std::size_t row) const {
    const char* field = has_key("thread") ? "thread_id" : has_key("process") ? "process_id" : "uid";
    return origin == Origin::fleet || !(has_key("thread") || has_key("process") || has_key("user"))
               ? std::nullopt
               : integer(row, field);
}

void write_span(JsonWriter& json, const Span& span) {
    json.begin_object().key("start_ns").integer(span.start.time_since_epoch().count());
    json.key("end_ns").integer(span.end.time_since_epoch().count()).end_object();
}

std::string span_text(const Span& span) {
    return readable_time(span.start.time_since_epoch().count()) + " to " +
           readable_time(span.end.time_since_epoch().count());
}

void write_period_members(JsonWriter& json, const Table& table) {
    write_span(json.key("period"), table.period);
    json.key("elapsed_ns").integer(table.elapsed.count());
    if (table.origin != Origin::live) {
        json.key("resolution_ns");
        table.resolution ? json.integer(table.resolution->count()) : json.null();
        json.key("gaps").begin_array();
        for (const Span& gap : table.gaps) {
            write_span(json, gap);
        }
        json.end_array();
    }
}

std::vector<Column> span_columns(const char* group, const char* heading,
                                 const std::function<std::optional<Span>(std::size_t)>& span_of) {
    const auto cells = [&](WallTime Span::*edge) {
        return [span_of, edge](std::size_t row) {
            const auto span = span_of(row);
            return span ? Cell{((*span).*edge).time_since_epoch().count()} : Cell{};
        };
    };
    return {{"start_ns", heading, Style::time, cells(&Span::start), group},
            {"end_ns", "", Style::time, cells(&Span::end), group}};
}

Cell cell_of(const Amount& amount) {
    return amount.known() ? Cell{amount.value, amount.estimated(), amount.partial()} : Cell{};
}

}  // namespace cpc::client
