#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/count.hpp"

namespace cpc {
class JsonWriter;
}

namespace cpc::client {

struct Cell {
    /// monostate is "unknown".
    std::variant<std::monostate, bool, std::int64_t, Count, double, std::string> value;
    bool scaled = false;
    bool partial = false;
};

template <class T>
Cell cell_of(const std::optional<T>& value) {
    return value ? Cell{*value} : Cell{};
}

/// How a table shows a column's values. JSON and CSV always have them exactly.
enum class Style {
    number,    ///< as it is: an id
    count,     ///< 12.3M
    duration,  ///< of nanoseconds
    bytes,
    time,     ///< of nanoseconds since 1970
    ratio,    ///< 1.25
    percent,  ///< of a fraction
    user,     ///< of a uid
    text,
    name,  ///< text that a user chose, which need not be UTF-8: JSON and CSV keep its bytes in KEY_hex
};

struct Column {
    /// Its name in JSON and CSV; empty for a column that only tables have.
    std::string key;
    /// Its name in tables; empty for a column that only JSON and CSV have.
    std::string heading;
    Style style = Style::number;
    std::function<Cell(std::size_t row)> cell;
    /// Neighbours with the same group make one object in JSON. CSV calls them GROUP.KEY, but for "counts".
    std::string group;
};

/// What a command prints, in no format yet. Cells are made on demand, so a long listing is not held twice.
struct Sheet {
    std::vector<Column> columns;
    std::size_t rows = 0;
    /// Further rows, numbered on from `rows`, that sum others. A table shows them, and CSV does not.
    std::size_t summary_rows = 0;
    /// The member under which JSON lists the summary rows. If it is empty, JSON leaves them out.
    std::string summary_key;
    /// Whether cells can be scaled or partial, which gives each row of JSON and CSV those two lists.
    bool marks = false;

    /// Lines above a table.
    std::vector<std::string> heading;
    /// Lines below a table. Beside CSV, which has no place for them, they go to standard error.
    std::vector<std::string> notes;
    /// Writes the JSON object's members other than "rows".
    std::function<void(JsonWriter&)> members;
    /// Columns that CSV has in front, for what JSON says once in `members`.
    std::vector<Column> csv_columns;
    /// CSV has these two at its very end, so that released columns keep their places. The first are in JSON's
    /// rows too, and the others are more like `csv_columns`.
    std::vector<Column> late_columns;
    std::vector<Column> csv_last_columns;
};

}  // namespace cpc::client
