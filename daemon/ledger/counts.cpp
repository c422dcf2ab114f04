#include "ledger/counts.hpp"

#include <algorithm>

namespace cpc {

Marks& Marks::operator|=(const Marks& other) {
    counted |= other.counted;
    missed |= other.missed;
    scaled |= other.scaled;
    return *this;
}

bool Counts::zero() const {
    return std::all_of(values.begin(), values.end(), [](Count value) { return value == 0; });
}

Counts& Counts::operator+=(const Counts& other) {
    values.resize(std::max(values.size(), other.values.size()));
    for (std::size_t column = 0; column < other.values.size(); ++column) {
        values[column] += other.values[column];
    }
    marks |= other.marks;
    return *this;
}

}  // namespace cpc
