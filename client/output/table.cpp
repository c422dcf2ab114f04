#include <algorithm>

#include "output/formats.hpp"
#include "output/printable.hpp"
#include "output/readable.hpp"

namespace cpc::client {
namespace {

/// One long name must not push every row's numbers off the screen.
constexpr std::size_t widest_column = 40;

std::string integer_text(Count number, Style style) {
    switch (style) {
        case Style::count:
            return readable_count(number);
        case Style::duration:
            return readable_duration(number);
        case Style::bytes:
            return readable_bytes(number);
        case Style::time:
            return readable_time(static_cast<std::int64_t>(number));
        case Style::user:
            return user_name(static_cast<std::int64_t>(number));
        default:
            return to_decimal(number);
    }
}

std::string value_text(const Cell& cell, Style style) {
    if (const auto* text = std::get_if<std::string>(&cell.value)) {
        return *text;
    }
    if (const auto* count = std::get_if<Count>(&cell.value)) {
        return integer_text(*count, style);
    }
    if (const auto* number = std::get_if<std::int64_t>(&cell.value)) {
        return *number < 0 || style == Style::number ? std::to_string(*number) : integer_text(*number, style);
    }
    if (const auto* real = std::get_if<double>(&cell.value)) {
        return style == Style::percent ? fixed(*real * 100, 1) : fixed(*real, 2);
    }
    if (const auto* flag = std::get_if<bool>(&cell.value)) {
        return *flag ? "yes" : "no";
    }
    return "-";
}

/// A table's texts, kept until the width of each column is known.
class Grid {
public:
    Grid(const std::vector<const Column*>& columns, std::size_t rows) : widths_(columns.size()) {
        sizes_.reserve(columns.size() * rows);
        for (const Column* column : columns) {
            const Style style = column->style;
            left_.push_back(style == Style::text || style == Style::name || style == Style::user ||
                            style == Style::time);
        }
    }

    /// Cells must be added in row-major order.
    void add(std::size_t column, std::string_view text) {
        const Printable shown = printable(text);
        texts_ += shown.text;
        sizes_.push_back({static_cast<unsigned>(shown.text.size()), static_cast<unsigned>(shown.width)});
        widths_[column] = std::max(widths_[column], std::min(shown.width, widest_column));
    }

    void write(const Sink& sink) const {
        std::string line;
        const char* text = texts_.data();
        for (auto size = sizes_.begin(); size != sizes_.end(); line.clear()) {
            for (std::size_t column = 0; column < widths_.size(); ++column, text += size++->bytes) {
                const std::size_t padding =
                    widths_[column] - std::min<std::size_t>(size->width, widths_[column]);
                line.append(left_[column] ? 0 : padding, ' ').append(text, size->bytes);
                line.append((left_[column] ? padding : 0) + 2, ' ');
            }
            sink(line.erase(line.find_last_not_of(' ') + 1) += '\n');
        }
    }

private:
    struct Size {
        unsigned bytes;
        unsigned width;
    };

    std::vector<bool> left_;
    std::vector<std::size_t> widths_;
    std::string texts_;
    std::vector<Size> sizes_;
};

}  // namespace

std::string table_text(const Cell& cell, Style style) {
    std::string text = value_text(cell, style);
    if (cell.scaled) {
        text.insert(text.begin(), '~');
    }
    if (cell.partial) {
        text += '*';
    }
    return text;
}

void render_table(const Sheet& sheet, const Sink& sink) {
    std::vector<const Column*> columns;
    for (const Column& column : sheet.columns) {
        if (!column.heading.empty()) {
            columns.push_back(&column);
        }
    }
    Grid grid(columns, 1 + sheet.rows + sheet.summary_rows);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        grid.add(column, columns[column]->heading);
    }
    bool scaled = false;
    bool partial = false;
    for (std::size_t row = 0; row < sheet.rows + sheet.summary_rows; ++row) {
        for (std::size_t column = 0; column < columns.size(); ++column) {
            const Cell cell = columns[column]->cell(row);
            scaled |= cell.scaled;
            partial |= cell.partial;
            grid.add(column, table_text(cell, columns[column]->style));
        }
    }

    std::vector<std::string> notes = sheet.notes;
    if (partial) {
        notes.insert(notes.begin(), "* counted for only a part of the time");
    }
    if (scaled) {
        notes.insert(notes.begin(),
                     "~ estimated: from the kernel's ticks, or from a counter that took turns");
    }
    for (const std::string& line : sheet.heading) {
        sink(printable(line).text + '\n');
    }
    grid.write(sink);
    sink(notes.empty() ? "" : "\n");
    for (const std::string& line : notes) {
        sink(printable(line).text + '\n');
    }
}

}  // namespace cpc::client
