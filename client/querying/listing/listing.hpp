#pragma once

#include <limits>

#include "output/sheet.hpp"
#include "querying/session/answer.hpp"

namespace cpc::client {

/// How an answer is to be listed.
struct Listing {
    enum class Kind {
        totals,
        interval,
        history,
        tree,  ///< a command's threads, with their sum
    };

    cpcq_grouping by = CPCQ_BY_THREAD;
    Kind kind = Kind::totals;
    /// The most rows; in history with steps, for each step.
    std::size_t limit = std::numeric_limits<std::size_t>::max();
    bool steps = false;
    bool charged = false;
    /// Whether the rows of an answer by core stay in the order of their numbers.
    bool cores_in_order = false;
    /// The client's own, to follow the daemon's.
    std::vector<std::string> notes;
};

/// The answer's rows, busiest first. The sheet refers to `answer`.
Sheet sheet_of(const Answer& answer, const Listing& listing);

}  // namespace cpc::client
