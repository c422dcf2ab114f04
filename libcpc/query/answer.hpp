#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "query/value.hpp"

namespace cpc::query {

/// A run of an answer's cells.
struct Cells {
    std::size_t first = 0;
    std::size_t size = 0;
};

struct Row {
    static constexpr unsigned field_count = CPCQ_ROW_KIND + 1;
    static constexpr bool is_text(unsigned field) { return field >= CPCQ_ROW_NAME; }

    bool has(unsigned field) const { return field < field_count && (present >> field & 1U) != 0; }
    void set(unsigned field, std::int64_t value) {
        fields.at(field) = value;
        present |= 1U << field;
    }

    /// By cpcq_field. A text field holds its place in the answer's `texts`.
    std::array<std::int64_t, field_count> fields{};
    unsigned present = 0;
    Cells counts;
    Cells idle;
    Cells charged;
};

/// Rows may come before the events that they name, so a mark waits until the answer is whole.
struct Mark {
    std::size_t row;
    std::string event;
    std::uint8_t bit;
};

}  // namespace cpc::query

/// Flat, since a tree of values would need a dozen allocations and ten times the memory for each row.
struct cpcq_answer {
    cpcq_value info;
    std::vector<cpc::query::Row> rows;
    std::vector<cpc::Count> counts;  ///< by cell
    std::vector<std::uint8_t> bits;  ///< by cell
    std::string texts;               ///< each ends with NUL
    std::vector<cpc::query::Mark> marks;

    /// Takes the answer's last reply, less its rows, and checks that the rows fit its events. Throws Error.
    void finish(cpcq_value last);
};
