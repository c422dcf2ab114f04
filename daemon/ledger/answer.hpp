#pragma once

#include <optional>
#include <vector>

#include "ledger/quality.hpp"
#include "model/aggregator.hpp"

namespace cpc {

/// The answer to any query for counts, live or stored.
struct Answer : Sums {
    Origin origin = Origin::live;
    Span period;         ///< what the rows cover
    Duration elapsed{};  ///< how much of the period the daemon was counting
    Layout layout;
    std::vector<Quality> quality;        ///< how completely each column was counted
    std::optional<Counts> unattributed;  ///< absent for users who see only their own work
    std::optional<Duration> resolution;  ///< history: the longest rollup that was summed
    std::vector<Span> gaps;              ///< history: stretches of the period that no rollup covers
};

}  // namespace cpc
