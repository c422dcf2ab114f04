#include "store/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "store/checksum.hpp"

namespace cpc {
namespace {

// The marks of one count. An exact count has none, because SQLite stores a zero in no bytes.
constexpr std::uint64_t partial_bit = 1;
constexpr std::uint64_t scaled_bit = 2;
// The count covers no time: it is neither counted nor missed. If such a count were read back as counted, it
// would turn an unknown sum into a zero.
constexpr std::uint64_t timeless_bit = 4;
constexpr std::size_t mark_bits = 3;
// The SQL column marks covers this many positions, and high_marks covers the rest.
constexpr std::size_t low_positions = 16;
static_assert(stored_columns <= 2 * low_positions && stored_columns <= marked_columns);

using PackedMarks = std::array<std::uint64_t, 2>;  // marks and high_marks

std::uint64_t digest_of(const PackedMarks& packed) {
    return Checksum::of_count(62, packed[0]) + Checksum::of_count(63, packed[1]);
}

}  // namespace

std::string count_columns(const std::string& prefix) {
    std::string list = prefix + "marks";
    for (std::size_t column = 0; column < stored_columns; ++column) {
        list += fmt::format(", {}c{}", prefix, column);
    }
    return fmt::format("{}, {}high_marks", list, prefix);
}

std::string insert_counts(const std::string& table, std::size_t keys, std::size_t last) {
    std::string sql = "INSERT INTO " + table + " VALUES (?1";
    for (std::size_t column = 1; column < keys + count_fields + last; ++column) {
        const std::size_t parameter = column < keys                  ? column
                                      : column < keys + count_fields ? column + last
                                                                     : column - count_fields;
        sql += fmt::format(", ?{}", parameter + 1);
    }
    return sql + ")";
}

std::uint64_t write_counts(Statement& insert, const Counts& counts, std::size_t width) {
    const Marks& marks = counts.marks;
    PackedMarks packed{};
    for (std::size_t column = 0; column < width; ++column) {
        const bool timeless = ((marks.counted | marks.missed) >> column & 1) == 0;
        packed[column / low_positions] |=
            ((marks.partial(column) ? partial_bit : 0) | (marks.estimated(column) ? scaled_bit : 0) |
             (timeless ? timeless_bit : 0))
            << (column % low_positions * mark_bits);
    }
    std::uint64_t digest = digest_of(packed);
    insert.bind(packed[0]);
    for (std::size_t column = 0; column < stored_columns; ++column) {
        if (column < width && marks.known(column)) {
            insert.bind(counts[column]);
            digest += Checksum::of_count(column, counts[column]);
        } else {
            insert.bind(std::nullopt);
        }
    }
    insert.bind(packed[1]);
    insert.run();
    return digest;
}

Projection::Projection(const Layout& stored, const Layout& wanted) : positions_(wanted.size()) {
    for (std::size_t column = 0; column < wanted.size(); ++column) {
        positions_[column] = find_column(stored, wanted[column]);
    }
    for (std::size_t position = 0; position < stored.size(); ++position) {
        const auto first = std::ranges::find(positions_, position);
        if (first == positions_.end()) {
            unwanted_.push_back(position);
        } else {
            digested_ |= 1ULL << (first - positions_.begin());
        }
    }
}

std::uint64_t Projection::add(const Statement& row, int first, Counts& sum) const {
    const PackedMarks packed = {row.id<std::uint64_t>(first),
                                row.id<std::uint64_t>(first + count_fields - 1)};
    const auto field_at = [&](std::size_t position) { return first + 1 + static_cast<int>(position); };
    std::uint64_t digest = digest_of(packed);
    sum.values.resize(positions_.size());
    for (std::size_t column = 0; column < positions_.size(); ++column) {
        const std::uint64_t bit = 1ULL << column;
        const auto& position = positions_[column];
        if (!position || row.null(field_at(*position))) {
            sum.marks.missed |= bit;
            continue;
        }
        const std::uint64_t marks =
            packed[*position / low_positions] >> (*position % low_positions * mark_bits);
        const Count count = row.count(field_at(*position));
        digest += (digested_ & bit) != 0 ? Checksum::of_count(*position, count) : 0;
        sum.values[column] += count;
        sum.marks.counted |= (marks & timeless_bit) != 0 ? 0 : bit;
        sum.marks.missed |= (marks & partial_bit) != 0 ? bit : 0;
        sum.marks.scaled |= (marks & scaled_bit) != 0 ? bit : 0;
    }
    for (const std::size_t position : unwanted_) {
        digest +=
            row.null(field_at(position)) ? 0 : Checksum::of_count(position, row.count(field_at(position)));
    }
    return digest;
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
