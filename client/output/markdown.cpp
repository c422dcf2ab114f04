#include "output/formats.hpp"
#include "output/printable.hpp"

namespace cpc::client {
namespace {

std::string markdown_text(std::string_view text) {
    std::string escaped;
    for (const char letter : printable(text).text) {
        if (std::string_view("\\`*_[]<>|~&#@$!").find(letter) != std::string_view::npos) {
            escaped += '\\';
        }
        escaped += letter;
    }
    return escaped;
}

}  // namespace

std::string markdown_of(const Sheet& sheet) {
    std::vector<std::string> lines(2 + sheet.rows, "|");
    for (const Column& column : sheet.columns) {
        if (column.heading.empty()) {
            continue;
        }
        lines[0] += " " + markdown_text(column.heading) + " |";
        lines[1] += column.style == Style::text || column.style == Style::name ? "---|" : "---:|";
        for (std::size_t row = 0; row < sheet.rows; ++row) {
            lines[2 + row] += " " + markdown_text(table_text(column.cell(row), column.style)) + " |";
        }
    }
    std::string text;
    for (const std::string& line : sheet.heading) {
        text += line.empty() ? "" : markdown_text(line) + "\n\n";
    }
    for (const std::string& line : lines) {
        text += line + "\n";
    }
    for (const std::string& line : sheet.notes) {
        text += "\n" + markdown_text(line) + "\n";
    }
    return text;
}

}  // namespace cpc::client
