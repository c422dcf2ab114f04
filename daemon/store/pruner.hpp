#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "store/coverage.hpp"
#include "store/name_sweep.hpp"
#include "store/space.hpp"

namespace cpc {

/// What was given up to stay within max-disk, from the mildest loss to the worst.
enum class Loss { detail, resolution, cgroups, totals };

/// Ages rollups through the tiers, and makes room when the database is nearly full. Each step is one small
/// transaction, so that appends can run in between. docs/retention.md gives the rules.
class Pruner {
public:
    Pruner(Database& database, Space& space, const Retention& retention, std::function<void(Loss)> report);

    /// Keeps the count of exit records up to date after an append.
    void appended(const Interval& interval);
    /// Does one step of pruning. False if there was nothing to do.
    bool step();
    /// Like `step`, but does nothing unless the database is nearly full.
    bool make_room();

private:
    struct ExitTable {
        std::string name;
        std::string key_column;
        std::optional<std::size_t> rows;  ///< an upper bound; empty until the rows have been counted
    };

    bool apply_retention();
    bool coarsen(bool spare_recent);
    bool give_up_totals();
    bool sweep_names(std::int64_t rows_read_per_change);
    bool trim_exits(std::size_t limit);
    bool promote(int tier, std::int64_t last_id, std::optional<Duration> due);
    bool merge_shortest_pair(std::int64_t last_id);
    bool fold_oldest(Detail detail, std::int64_t last_id, const FoldLimits& limits);
    bool delete_oldest(Duration due);
    std::int64_t last_before_recent();
    bool merge(std::span<const Rollup> rollups, int tier, const FoldLimits& limits);
    bool try_write(const std::function<void()>& work);
    bool report_if(Loss loss, bool done);
    std::size_t step_rows() const;

    Database& database_;
    Space& space_;
    Retention retention_;
    std::function<void(Loss)> report_;
    std::array<ExitTable, 2> exits_ = {{{"thread_exit", "thread", {}}, {"process_exit", "process", {}}}};
    bool making_room_ = false;
    std::optional<NameSweep> sweep_;
    std::int64_t last_sweep_rows_ = 0;
    std::int64_t changes_since_sweep_ = 0;
};

}  // namespace cpc
