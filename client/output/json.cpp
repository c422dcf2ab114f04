#include "output/formats.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

void write_member(JsonWriter& json, const Column& column, const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell.value)) {
        json.bytes_member(column.key, *text);
        return;
    }
    json.key(column.key);
    if (const auto* count = std::get_if<Count>(&cell.value)) {
        json.count(*count);
    } else if (const auto* number = std::get_if<std::int64_t>(&cell.value)) {
        json.integer(*number);
    } else if (const auto* real = std::get_if<double>(&cell.value)) {
        json.real(*real);
    } else if (const auto* flag = std::get_if<bool>(&cell.value)) {
        json.boolean(*flag);
    } else {
        json.null();
    }
}

void write_row(JsonWriter& json, const Sheet& sheet, std::size_t row) {
    MarkedKeys marked;
    std::string_view group;
    const auto enter = [&](std::string_view next) {
        if (next != group && !group.empty()) {
            json.end_object();
        }
        if (next != group && !next.empty()) {
            json.key(next).begin_object();
        }
        group = next;
    };
    json.begin_object();
    for (const Column& column : sheet.columns) {
        if (!column.key.empty()) {
            enter(column.group);
            const Cell cell = column.cell(row);
            write_member(json, column, cell);
            marked.add(column, cell);
        }
    }
    enter({});
    for (const Column& column : sheet.late_columns) {
        write_member(json, column, column.cell(row));
    }
    if (sheet.marks) {
        json.key("scaled").strings(marked.scaled);
        json.key("partial").strings(marked.partial);
    }
    json.end_object();
}

}  // namespace

void render_json(const Sheet& sheet, const Sink& sink) {
    JsonWriter json;
    json.begin_object();
    if (sheet.members) {
        sheet.members(json);
    }
    json.key("rows").begin_array();
    for (std::size_t row = 0; row < sheet.rows; ++row) {
        write_row(json, sheet, row);
        if (row % 128 == 0) {
            sink(json.take());
        }
    }
    if (!sheet.summary_key.empty()) {
        json.end_array().key(sheet.summary_key).begin_array();
        for (std::size_t row = 0; row < sheet.summary_rows; ++row) {
            write_row(json, sheet, sheet.rows + row);
        }
    }
    sink(json.end_array().end_object().take() + '\n');
}

}  // namespace cpc::client
