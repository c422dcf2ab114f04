// The table loss, and the notes that answers make of it.
#pragma once

#include <vector>

#include "store/coverage.hpp"

namespace cpc {

/// What damage has cost some consecutive rollups.
struct Loss {
    /// The numbers are stored.
    enum class Kind { rollups, workloads, tasks, balance };

    static Loss of(const Rollup& rollup, Kind kind) {
        return {rollup.first_id, rollup.id, rollup.span, kind};
    }

    std::int64_t first_rollup = 0;
    std::int64_t last_rollup = 0;
    Span span;  ///< a start of 0 is unknown
    Kind kind = Kind::rollups;
};

void record_loss(Database& database, const Loss& loss);

/// The recorded losses that touch the period.
std::vector<Loss> read_losses(Database& database, const HistoryPeriod& period);

/// Adds a note for each kind of loss.
void note_losses(std::vector<Loss> losses, Answer& answer);

}  // namespace cpc
