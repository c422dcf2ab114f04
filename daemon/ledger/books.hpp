#pragma once

#include "ledger/interval.hpp"

namespace cpc {

/// The four sums that must agree. None of them is derived from the others.
struct Books {
    Counts cores;
    Counts threads;
    Counts idle;
    Counts unattributed;

    void add(const Interval& interval);
    /// Whether threads + idle + unattributed = cores in every column.
    bool balanced() const;
};

}  // namespace cpc
