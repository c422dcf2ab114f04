#pragma once

#include <string_view>

#include "output/sheet.hpp"

namespace cpc::client {

/// Receives rendered text, a piece at a time.
using Sink = std::function<void(std::string_view)>;

void render_table(const Sheet& sheet, const Sink& sink);
/// Renders the sheet as one line.
void render_json(const Sheet& sheet, const Sink& sink);
/// A table for a pull request, with the heading above it and the notes below.
std::string markdown_of(const Sheet& sheet);
std::string csv_header(const Sheet& sheet);
void render_csv_rows(const Sheet& sheet, const Sink& sink);

/// A cell as a table shows it, with its marks but not yet safe for a terminal.
std::string table_text(const Cell& cell, Style style);

/// The keys of the columns that are scaled or partial in one row, without repeats.
struct MarkedKeys {
    std::vector<std::string_view> scaled;
    std::vector<std::string_view> partial;

    void add(const Column& column, const Cell& cell);
};

}  // namespace cpc::client
