#include "ledger/books.hpp"

namespace cpc {

void Books::add(const Interval& interval) {
    const CoreUsage all = interval.all_cores();
    cores += all.total;
    idle += all.idle;
    unattributed += all.unattributed;
    for (const auto& [key, usage] : interval.usage) {
        threads += usage.counts;
    }
}

bool Books::balanced() const {
    Counts booked = threads;
    booked += idle;
    booked += unattributed;
    return booked.values == cores.values;
}

}  // namespace cpc
