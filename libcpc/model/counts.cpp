#include "model/counts.hpp"

namespace cpc {

Amount Counts::amount(std::size_t column) const {
    const auto bit = [column](std::uint64_t bits) { return static_cast<std::uint8_t>(bits >> column & 1); };
    return {(*this)[column], {bit(marks.counted), bit(marks.missed), bit(marks.scaled)}};
}

void Counts::add(std::size_t column, const Amount& amount) {
    const auto bit = [column](std::uint64_t mark) { return mark << column; };
    values.add(column, amount.value);
    marks |= {bit(amount.marks.counted), bit(amount.marks.missed), bit(amount.marks.scaled)};
}

Counts& Counts::operator+=(const Counts& other) {
    values += other.values;
    marks |= other.marks;
    return *this;
}

Counts& Counts::operator-=(const Counts& part) {
    for (std::size_t column = 0; column < values.size(); ++column) {
        values.subtract(column, part[column]);
    }
    return *this;
}

}  // namespace cpc
