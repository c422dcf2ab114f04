#include "model/counts.hpp"

#include <algorithm>

namespace cpc {

Amount Counts::amount(std::size_t column) const {
    const auto bit = [column](std::uint64_t bits) { return static_cast<std::uint8_t>(bits >> column & 1); };
    return {(*this)[column], {bit(marks.counted), bit(marks.missed), bit(marks.scaled)}};
}

bool Counts::zero() const {
    return std::ranges::all_of(values, [](Count value) { return value == 0; });
}

void Counts::add(std::size_t column, const Amount& amount) {
    const auto bit = [column](std::uint64_t mark) { return mark << column; };
    values.resize(std::max(values.size(), column + 1));
    values[column] += amount.value;
    marks |= {bit(amount.marks.counted), bit(amount.marks.missed), bit(amount.marks.scaled)};
}

Counts& Counts::operator+=(const Counts& other) {
    values.resize(std::max(values.size(), other.values.size()));
    for (std::size_t column = 0; column < other.values.size(); ++column) {
        values[column] += other.values[column];
    }
    marks |= other.marks;
    return *this;
}

Counts& Counts::operator-=(const Counts& part) {
    for (std::size_t column = 0; column < values.size(); ++column) {
        values[column] -= part[column];
    }
    return *this;
}

}  // namespace cpc
