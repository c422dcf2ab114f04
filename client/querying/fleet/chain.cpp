#include "querying/fleet/chain.hpp"

#include <vector>

namespace cpc::client {

std::set<std::uint64_t> superseded_batches(ClickHouse& server) {
    const std::string batches = " FROM " + server.table() + " WHERE level = 'batch'";
    // Find the runs that branch, in constant memory for each. Without branches, each batch begins where
    // another ends, so the hashes of all boundaries but the first and last cancel out. Few runs branch.
    ResultRows runs =
        server.select("SELECT run" + batches +
                      " GROUP BY run HAVING sum(intHash64(last_rollup)) + intHash64(min(after_rollup))"
                      " != sum(intHash64(after_rollup)) + intHash64(max(last_rollup))");
    std::vector<std::uint64_t> branched;
    while (runs.more()) {
        branched.push_back(runs.number<std::uint64_t>());
    }
    if (branched.empty()) {
        return {};
    }

    // Among batches with one end, prefer an empty one (a later run has its counts), then the one with the
    // latest labels, then the widest.
    ResultRows rows = server.select(
        "SELECT run, after_rollup, last_rollup, batch" + batches + " AND run IN (" + sql_list(branched) +
        ") ORDER BY run, last_rollup DESC, elapsed_ns > 0, revision DESC, after_rollup, batch");
    std::set<std::uint64_t> superseded;
    std::optional<std::uint64_t> current;
    std::int64_t reached = 0;
    while (rows.more()) {
        const auto run = rows.number<std::uint64_t>();
        const auto after = rows.number<std::int64_t>();
        const auto last = rows.number<std::int64_t>();
        const auto batch = rows.number<std::uint64_t>();
        if (run != current || last <= reached) {
            current = run;
            reached = after;
        } else {
            superseded.insert(batch);
        }
    }
    return superseded;
}

}  // namespace cpc::client
