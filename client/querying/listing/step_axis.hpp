#pragma once

#include <cstdint>
#include <vector>

#include "querying/session/table.hpp"

namespace cpc::client {

/// Numbers the steps of an answer. They follow the daemon's calendar, which need not be this process's, and a
/// day may have 23 or 25 hours. So steps that have rows are taken as they are, and only the others are worked
/// out.
class StepAxis {
public:
    /// `known` has the steps with rows, in any order and with repeats. The earliest is number 0.
    StepAxis(std::vector<Span> known, Duration step);

    /// The number of the step in which something that ends at `end` counts.
    std::int64_t number_at(WallTime end) const;
    Span span_of(std::int64_t number) const;

private:
    struct Known {
        std::int64_t number;
        Span span;
    };

    Duration step_;
    std::vector<Known> known_;  ///< in order, and never empty
};

/// The steps in which the table has rows.
std::vector<Span> steps_in(const Table& table);

}  // namespace cpc::client
