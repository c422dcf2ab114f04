#include <algorithm>

#include "render/formats.hpp"
#include "render/printable.hpp"
#include "render/readable.hpp"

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

/// A column's heading and cells.
struct Stripe {
    std::vector<Printable> texts;
    std::size_t width = 0;
    bool left = false;

    void add(std::string_view text) {
        width = std::max(width, std::min(texts.emplace_back(printable(text)).width, widest_column));
    }
};

std::string line_of(const std::vector<Stripe>& stripes, std::size_t index) {
    std::string line;
    for (const Stripe& stripe : stripes) {
        const Printable& shown = stripe.texts[index];
        const std::size_t padding = stripe.width - std::min(shown.width, stripe.width);
        line.append(stripe.left ? 0 : padding, ' ')
            .append(shown.text)
            .append((stripe.left ? padding : 0) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line + '\n';
}

}  // namespace

std::string table_text(const Cell& cell, Style style) {
    std::string text = value_text(cell, style);
    return cell.scaled || cell.partial ? (cell.scaled ? "~" : "") + text + (cell.partial ? "*" : "") : text;
}

void render_table(const Sheet& sheet, const Sink& sink) {
    const std::size_t rows = sheet.rows + sheet.summary_rows;
    std::vector<Stripe> stripes;
    bool scaled = false;
    bool partial = false;
    for (const Column& column : sheet.columns) {
        if (column.heading.empty()) {
            continue;
        }
        Stripe& stripe = stripes.emplace_back();
        stripe.left = column.style == Style::text || column.style == Style::name ||
                      column.style == Style::user || column.style == Style::time;
        stripe.texts.reserve(rows + 1);
        stripe.add(column.heading);
        for (std::size_t row = 0; row < rows; ++row) {
            const Cell cell = column.cell(row);
            scaled |= cell.scaled;
            partial |= cell.partial;
            stripe.add(table_text(cell, column.style));
        }
    }

    std::vector<std::string> notes = sheet.notes;
    if (partial) {
        notes.insert(notes.begin(), "* counted for only a part of the time");
    }
    if (scaled) {
        notes.insert(notes.begin(), "~ estimated: the event had a counter for only a part of the time");
    }
    for (const std::string& line : sheet.heading) {
        sink(printable(line).text + '\n');
    }
    for (std::size_t index = 0; index <= rows; ++index) {
        sink(line_of(stripes, index));
    }
    sink(notes.empty() ? "" : "\n");
    for (const std::string& line : notes) {
        sink(printable(line).text + '\n');
    }
}

}  // namespace cpc::client
