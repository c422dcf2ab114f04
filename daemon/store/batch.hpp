// Stored rollups by their ids, for a client that copies them elsewhere.
#pragma once

#include <cstdint>
#include <vector>

#include "store/store.hpp"

namespace cpc {

class Database;

/// The rollups that one start of the daemon stored. Copies of a database share only their common past.
struct DaemonRun {
    std::int64_t id = 0;  ///< random
    std::int64_t first_rollup = 0;
    std::int64_t last_rollup = 0;
};

struct Batch {
    // What is asked for.
    std::int64_t after = 0;
    std::int64_t through = 0;                 ///< the batch reaches at least this far
    Duration step{};                          ///< and on to the end of the step in which its last rollup ends
    std::int64_t known_revision = INT64_MAX;  ///< with which the rollups up to `after` were read

    // What was found.
    std::vector<DaemonRun> runs;  ///< the runs that still have rollups, oldest first
    std::int64_t first_rollup = 0;
    std::int64_t last_rollup = 0;  ///< 0 if no rollup follows `after`
    std::int64_t revision = 0;
    /// The first rollup up to `after` that may have gained labels since `known_revision`.
    std::optional<std::int64_t> relabelled;
};

/// How a batch's rows are grouped: by all their keys and labels.
Query batch_query();

/// Store::batch, on the calling thread and within its transaction. Throws Error.
Answer read_batch(Database& database, const StoreOptions& options, Batch& batch);

/// Lists this start of the daemon in the table `run`, beginning at `rollup`, unless it is listed already.
void note_run(Database& database, std::int64_t rollup);

}  // namespace cpc
