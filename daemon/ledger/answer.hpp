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
    std::vector<Quality> quality;  ///< by column, over the period
    std::optional<Counts> unattributed;
    std::optional<Duration> resolution;  ///< history: the longest rollup that was summed
    std::vector<Span> gaps;              ///< history: stretches of the period that no rollup covers
};

}  // namespace cpc
