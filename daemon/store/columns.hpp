#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/layout.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// How many counts a row has room for. Raising this takes a migration that adds the columns.
inline constexpr std::size_t stored_columns = 24;
/// How many SQL columns those counts take with their marks.
inline constexpr int count_fields = stored_columns + 2;

/// "marks, c0, c1, ..., high_marks", each with `prefix` before it. Every table of counts ends with these.
std::string count_columns(const std::string& prefix = {});

/// An INSERT into a table that has `keys` columns before its counts.
std::string insert_counts(const std::string& table, std::size_t keys);

/// Binds the counts, which are in a layout of `width` events, as the last parameters, and runs it.
void write_counts(Statement& insert, const Counts& counts, std::size_t width);

/// Carries numbers from the layout in which they were stored to that of an answer, by event name.
class Projection {
public:
    Projection(const Layout& stored, const Layout& wanted);

    /// Adds the count_columns() that begin at `first` in the current row.
    void add(const Statement& row, int first, Counts& sum) const;
    Marks project(const Marks& stored) const;
    /// Where the wanted column is stored, if it is.
    std::optional<std::size_t> position(std::size_t column) const { return positions_[column]; }

private:
    std::vector<std::optional<std::size_t>> positions_;
};

}  // namespace cpc
