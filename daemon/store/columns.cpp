#include "store/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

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

std::uint64_t digest_of(const StoredMarks& marks) {
    return Checksum::of_count(62, marks.low) + Checksum::of_count(63, marks.high);
}

StoredMarks marks_to_store(const Marks& marks, std::size_t width) {
    const std::uint64_t used = (1ULL << width) - 1;
    StoredMarks stored = {.unknown = static_cast<std::uint32_t>(marks.missed & ~marks.counted & used)};
    const auto mark = [&](std::uint64_t columns, std::uint64_t bit) {
        for (columns &= used; columns != 0; columns &= columns - 1) {
            const auto column = static_cast<std::size_t>(std::countr_zero(columns));
            (column < low_positions ? stored.low : stored.high) |= bit
                                                                   << (column % low_positions * mark_bits);
        }
    };
    mark(marks.counted & marks.missed, partial_bit);
    mark(marks.scaled, scaled_bit);
    mark(~(marks.counted | marks.missed), timeless_bit);
    return stored;
}

}  // namespace

StoredCounts StoredCounts::of(const Counts& counts, std::size_t width) {
    StoredCounts stored = {marks_to_store(counts.marks, width)};
    for (std::size_t column = 0; column < std::min(width, counts.values.size()); ++column) {
        stored.values[column] = (stored.marks.unknown >> column & 1) == 0 ? counts.values[column] : 0;
    }
    return stored;
}

std::uint64_t StoredCounts::digest(std::size_t width) const {
    std::uint64_t sum = digest_of(marks);
    for (std::size_t column = 0; column < width; ++column) {
        sum += (marks.unknown >> column & 1) == 0 ? Checksum::of_count(column, values[column]) : 0;
    }
    return sum;
}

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
        sql.append(", ?").append(std::to_string(parameter + 1));
    }
    return sql + ")";
}

std::uint64_t write_counts(Statement& insert, const Counts& counts, std::size_t width) {
    const StoredCounts stored = StoredCounts::of(counts, width);
    insert.bind(stored.marks.low);
    for (std::size_t column = 0; column < stored_columns; ++column) {
        const bool known = column < width && (stored.marks.unknown >> column & 1) == 0;
        insert.bind(known ? std::optional(stored.values[column]) : std::nullopt);
    }
    insert.then(stored.marks.high).run();
    return stored.digest(width);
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

template <class CountAt>
std::uint64_t Projection::add(const StoredMarks& marks, CountAt count_at, Counts& sum) const {
    std::uint64_t digest = digest_of(marks);
    sum.values.resize(positions_.size());
    for (std::size_t column = 0; column < positions_.size(); ++column) {
        const std::uint64_t bit = 1ULL << column;
        const auto& position = positions_[column];
        const std::optional<Count> count = position ? count_at(*position) : std::nullopt;
        if (!count) {
            sum.marks.missed |= bit;
            continue;
        }
        const std::uint64_t own =
            (*position < low_positions ? marks.low : marks.high) >> (*position % low_positions * mark_bits);
        digest += (digested_ & bit) != 0 ? Checksum::of_count(*position, *count) : 0;
        sum.values.add(column, *count);
        sum.marks.counted |= (own & timeless_bit) != 0 ? 0 : bit;
        sum.marks.missed |= (own & partial_bit) != 0 ? bit : 0;
        sum.marks.scaled |= (own & scaled_bit) != 0 ? bit : 0;
    }
    for (const std::size_t position : unwanted_) {
        const std::optional<Count> count = count_at(position);
        digest += count ? Checksum::of_count(position, *count) : 0;
    }
    return digest;
}

std::uint64_t Projection::add(const Statement& row, int first, Counts& sum) const {
    const auto count_at = [&](std::size_t position) {
        const int field = first + 1 + static_cast<int>(position);
        return row.null(field) ? std::nullopt : std::optional(row.count(field));
    };
    return add({row.id<std::uint64_t>(first), row.id<std::uint64_t>(first + count_fields - 1)}, count_at,
               sum);
}

std::uint64_t Projection::add(const StoredCounts& counts, Counts& sum) const {
    const auto count_at = [&](std::size_t position) {
        return position >= stored_columns || (counts.marks.unknown >> position & 1) != 0
                   ? std::nullopt
                   : std::optional(counts.values[position]);
    };
    return add(counts.marks, count_at, sum);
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
