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
    std::int64_t through = 0;  ///< the batch reaches at least this far
    Duration step{};           ///< and on to the end of the step in which its last rollup ends

    // What was found.
    std::vector<DaemonRun> runs;  ///< the runs that still have rollups, oldest first
    std::int64_t first_rollup = 0;
    std::int64_t last_rollup = 0;  ///< 0 if no rollup follows `after`
};

/// How a batch's rows are grouped.
inline Query batch_query() {
    return {.by = "user,cgroup,command"};
}

/// Store::batch, on the calling thread and within its transaction. Throws Error.
Answer read_batch(Database& database, Batch& batch);

/// Lists this start of the daemon in the table `run`, beginning at `rollup`, unless it is listed already.
void note_run(Database& database, std::int64_t rollup);

}  // namespace cpc
