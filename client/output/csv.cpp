#include <fmt/format.h>

#include "base/text.hpp"
#include "output/formats.hpp"
#include "output/printable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

/// Escapes terminal controls and spreadsheet formulas. Line feeds stay, because CSV can quote them.
std::string escape_text(std::string_view bytes) {
    const std::size_t first = bytes.find_first_not_of(" \n");
    const bool formula = first != std::string_view::npos &&
                         std::string_view("=+-@").find(bytes[first]) != std::string_view::npos;
    std::string text = formula ? "'" : "";
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
        text += printable(bytes.substr(0, end)).text + '\n';
    }
    return text + printable(bytes).text;
}

class CsvRecord {
public:
    void add(std::string_view field) {
        // Some spreadsheets split at semicolons too, which would let a formula begin in mid-field.
        if (field.find_first_of("\",;\n") == std::string_view::npos) {
            line_ += field;
        } else {
            line_ += '"' + replace_all(field, "\"", "\"\"") + '"';
        }
        line_ += ',';
    }

    void add(const std::vector<std::string_view>& names) {
        add(names.empty() ? "" : escape_text(fmt::format("{}", fmt::join(names, " "))));
    }

    void add(const Cell& cell, Style style) {
        const auto* text = std::get_if<std::string>(&cell.value);
        const std::string field = text != nullptr ? escape_text(*text) : number_text(cell);
        add(field);
        if (style == Style::name) {
            add(text != nullptr && field != *text ? to_hex(*text) : "");
        }
    }

    void add_heading(const Column& column) {
        const bool bare = column.group.empty() || column.group == "counts";
        const std::string name = escape_text(bare ? column.key : column.group + "." + column.key);
        add(name);
        if (column.style == Style::name) {
            add(name + "_hex");
        }
    }

    std::string finish() {
        line_.pop_back();
        return line_ + "\r\n";
    }

private:
    static std::string number_text(const Cell& cell) {
        if (const auto* count = std::get_if<Count>(&cell.value)) {
            return JsonWriter().count(*count).take();
        }
        if (const auto* number = std::get_if<std::int64_t>(&cell.value)) {
            return std::to_string(*number);
        }
        if (const auto* real = std::get_if<double>(&cell.value)) {
            return JsonWriter().real(*real).take();
        }
        const auto* flag = std::get_if<bool>(&cell.value);
        return flag == nullptr ? "" : *flag ? "true" : "false";
    }

    std::string line_;
};

std::vector<const Column*> keyed_columns(const std::vector<Column>& first,
                                         const std::vector<Column>& second) {
    std::vector<const Column*> columns;
    for (const auto* some : {&first, &second}) {
        for (const Column& column : *some) {
            if (!column.key.empty()) {
                columns.push_back(&column);
            }
        }
    }
    return columns;
}

}  // namespace

std::string csv_header(const Sheet& sheet) {
    CsvRecord record;
    for (const Column* column : keyed_columns(sheet.csv_columns, sheet.columns)) {
        record.add_heading(*column);
    }
    if (sheet.marks) {
        record.add("scaled");
        record.add("partial");
    }
    for (const Column* column : keyed_columns(sheet.late_columns, sheet.csv_last_columns)) {
        record.add_heading(*column);
    }
    return record.finish();
}

void render_csv_rows(const Sheet& sheet, const Sink& sink) {
    const std::vector<const Column*> columns = keyed_columns(sheet.csv_columns, sheet.columns);
    const std::vector<const Column*> last_columns = keyed_columns(sheet.late_columns, sheet.csv_last_columns);
    for (std::size_t row = 0; row < sheet.rows; ++row) {
        CsvRecord record;
        MarkedKeys marked;
        for (const Column* column : columns) {
            const Cell cell = column->cell(row);
            record.add(cell, column->style);
            marked.add(*column, cell);
        }
        if (sheet.marks) {
            record.add(marked.scaled);
            record.add(marked.partial);
        }
        for (const Column* column : last_columns) {
            record.add(column->cell(row), column->style);
        }
        sink(record.finish());
    }
}

}  // namespace cpc::client
