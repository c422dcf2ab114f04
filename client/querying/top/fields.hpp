#pragma once

#include <functional>
#include <string>
#include <vector>

#include "output/sheet.hpp"
#include "querying/top/lines.hpp"

namespace cpc::client::top {

/// A column of the table.
struct LineField {
    std::string key;  ///< for --sort
    std::string heading;
    Style style = Style::count;
    std::size_t width = 0;
    /// A narrow terminal drops the columns with the highest values first.
    int expendable = 0;
    std::function<Cell(const Line&)> cell;

    bool is_text() const { return style == Style::user || style == Style::name; }
};

/// Whether the view has cgroups, pods or the like, whose names may differ only far from their start.
bool has_long_names(const Settings& settings);

/// The columns that the frame's events allow. The last is the name.
std::vector<LineField> fields_of(const Frame& frame, const Settings& settings);

/// The line's CPU time over the frame's time; 1 is one core.
double load_of(const Line& line, const Frame& frame);

/// Numbers go from the largest down, ids and names up. Where the view lacks the column, the busiest is first.
void sort_lines(std::vector<Line>& lines, const std::vector<LineField>& fields, const Settings& settings);

}  // namespace cpc::client::top
