// Exact sums, and the marks that say how far each can be trusted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/count_list.hpp"
#include "model/quantities.hpp"

namespace cpc {

/// The one rule for partial sums, with a bit for each column. Adding counts unites their marks. So a sum is
/// unknown if all its parts are, and partial if some are.
template <class Bits>
struct MarkBits {
    Bits counted = 0;  ///< counted for some of the time
    Bits missed = 0;   ///< not counted for some of the time
    Bits scaled = 0;   ///< estimated from a counter that was shared with other events

    /// False if the count must be shown as null. The sum of nothing is a known zero.
    bool known(std::size_t column) const { return ((counted | ~missed) >> column & 1) != 0; }
    bool partial(std::size_t column) const { return ((counted & missed) >> column & 1) != 0; }
    bool estimated(std::size_t column) const { return (scaled >> column & 1) != 0; }

    MarkBits& operator|=(const MarkBits& other) {
        counted |= other.counted;
        missed |= other.missed;
        scaled |= other.scaled;
        return *this;
    }
    bool operator==(const MarkBits&) const = default;
};

using Marks = MarkBits<std::uint64_t>;
/// The most columns that a Counts can have.
inline constexpr std::size_t marked_columns = 64;

/// One count with its marks.
struct Amount {
    Count value = 0;
    MarkBits<std::uint8_t> marks;

    static Amount unknown() { return {.marks = {.missed = 1}}; }

    bool known() const { return marks.known(0); }
    bool partial() const { return marks.partial(0); }
    bool estimated() const { return marks.estimated(0); }

    Amount& operator+=(const Amount& other) {
        value += other.value;
        marks |= other.marks;
        return *this;
    }
};

/// One count for each column of a Layout.
struct Counts {
    CountList values;
    Marks marks;

    Count operator[](std::size_t column) const { return values[column]; }
    Amount amount(std::size_t column) const;
    bool zero() const { return values.zero(); }

    void add(std::size_t column, const Amount& amount);
    Counts& operator+=(const Counts& other);
    /// Takes away a part that was added. The marks stay.
    Counts& operator-=(const Counts& part);
    bool operator==(const Counts&) const = default;
};

}  // namespace cpc
