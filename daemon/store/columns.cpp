#include "store/columns.hpp"

#include "model/layout.hpp"

namespace cpc {
namespace {

// A plain count has none of these, and SQLite stores a zero in no bytes.
constexpr std::uint64_t partial_bit = 1;
constexpr std::uint64_t scaled_bit = 2;
// Neither counted nor missed. Read back as counted, it would turn a sum's null into a zero.
constexpr std::uint64_t timeless_bit = 4;
constexpr std::size_t mark_bits = 3;
static_assert(stored_columns * mark_bits < 64);

}  // namespace

std::string count_columns(const std::string& prefix) {
    std::string list = prefix + "marks";
    for (std::size_t column = 0; column < stored_columns; ++column) {
        list += ", " + prefix + "c" + std::to_string(column);
    }
    return list;
}

std::string insert_counts(const std::string& table, std::size_t keys) {
    std::string sql = "INSERT INTO " + table + " VALUES (?";
    for (std::size_t column = 0; column < keys + stored_columns; ++column) {
        sql += ", ?";
    }
    return sql + ")";
}

void write_counts(Statement& insert, const Counts& counts, std::size_t width) {
    const Marks& marks = counts.marks;
    std::uint64_t packed = 0;
    for (std::size_t column = 0; column < width; ++column) {
        const bool timeless = ((marks.counted | marks.missed) >> column & 1) == 0;
        packed |= ((marks.partial(column) ? partial_bit : 0) | (marks.estimated(column) ? scaled_bit : 0) |
                   (timeless ? timeless_bit : 0))
                  << (column * mark_bits);
    }
    insert.bind(packed);
    for (std::size_t column = 0; column < stored_columns; ++column) {
        insert.bind(column < width && marks.known(column) ? std::optional(counts[column]) : std::nullopt);
    }
    insert.run();
}

Projection::Projection(const Layout& stored, const Layout& wanted) : positions_(wanted.size()) {
    for (std::size_t column = 0; column < wanted.size(); ++column) {
        positions_[column] = find_column(stored, wanted[column]);
    }
}

void Projection::add(const Statement& row, int first, Counts& sum) const {
    const auto packed = static_cast<std::uint64_t>(row.integer(first));
    sum.values.resize(positions_.size());
    for (std::size_t column = 0; column < positions_.size(); ++column) {
        const std::uint64_t bit = 1ULL << column;
        const auto& position = positions_[column];
        const int field = first + 1 + static_cast<int>(position.value_or(0));
        if (!position || row.null(field)) {
            sum.marks.missed |= bit;
            continue;
        }
        const std::uint64_t marks = packed >> (*position * mark_bits);
        sum.values[column] += row.count(field);
        sum.marks.counted |= (marks & timeless_bit) != 0 ? 0 : bit;
        sum.marks.missed |= (marks & partial_bit) != 0 ? bit : 0;
        sum.marks.scaled |= (marks & scaled_bit) != 0 ? bit : 0;
    }
}

Marks Projection::project(const Marks& stored) const {
    Marks marks;
    for (std::size_t column = 0; column < positions_.size(); ++column) {
        if (const auto& position = positions_[column]) {
            marks.counted |= (stored.counted >> *position & 1) << column;
            marks.missed |= (stored.missed >> *position & 1) << column;
            marks.scaled |= (stored.scaled >> *position & 1) << column;
        } else {
            marks.missed |= 1ULL << column;
        }
    }
    return marks;
}

}  // namespace cpc
