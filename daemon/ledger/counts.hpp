#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/count.hpp"

namespace cpc {

/// The name of each column of a Counts: the three built-in ones, then the configured events, then any
/// charged columns (see layout.hpp).
using Layout = std::vector<std::string>;

inline constexpr std::size_t cpu_time_column = 0;
inline constexpr std::size_t switches_column = 1;
inline constexpr std::size_t migrations_column = 2;
inline constexpr std::size_t builtin_columns = 3;
inline constexpr std::array<const char*, builtin_columns> builtin_names = {"cpu-time", "context-switches",
                                                                           "migrations"};

/// What is known of the numbers in a Counts, one bit for each column. Marks add up by union.
struct Marks {
    std::uint32_t counted = 0;  ///< counted for some of the time
    std::uint32_t missed = 0;   ///< not counted for some of the time
    std::uint32_t scaled = 0;   ///< estimated from a counter that was shared with other events

    /// False where the number must be shown as null.
    bool known(std::size_t column) const { return ((counted | ~missed) >> column & 1) != 0; }
    bool partial(std::size_t column) const { return ((counted & missed) >> column & 1) != 0; }
    bool estimated(std::size_t column) const { return (scaled >> column & 1) != 0; }

    Marks& operator|=(const Marks& other);
    bool operator==(const Marks&) const = default;
};

/// One exact sum for each column. Columns past the end of `values` are zero.
struct Counts {
    std::vector<Count> values;
    Marks marks;

    Count operator[](std::size_t column) const { return column < values.size() ? values[column] : 0; }
    bool zero() const;
    Counts& operator+=(const Counts& other);
};

}  // namespace cpc
