#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "store/coverage.hpp"
#include "store/name_sweep.hpp"
#include "store/space.hpp"

namespace cpc {

/// What max-disk has cost, from the least to the worst.
enum class Loss { detail, resolution, cgroups, totals };

/// Ages rollups through the tiers, and makes room when the database is nearly full. Each step is one small
/// transaction, so that appends can run in between. docs/retention.md gives the rules.
class Pruner {
public:
    Pruner(Database& database, Space& space, const Retention& retention, std::function<void(Loss)> lost);

    void appended(const Interval& interval);
    /// False if there was nothing to do.
    bool step();
    /// As `step`, but only for want of room.
    bool make_room();

private:
    struct ExitTable {
        std::string name;
        std::string task;
        std::optional<std::size_t> rows;  ///< at most so many; empty until they have been counted
    };

    bool age();
    bool relieve(bool spare_recent);
    bool give_up_totals();
    bool sweep_names(std::int64_t rows_read_per_change);
    bool trim_exits(std::size_t limit);
    bool promote(int tier, std::int64_t last_id, std::optional<Duration> due);
    bool merge_shortest_pair(std::int64_t last_id);
    bool fold_oldest(Detail detail, std::int64_t last_id, const FoldLimits& limits);
    bool delete_oldest(Duration due);
    std::int64_t last_before_recent();
    bool merge(std::span<const Rollup> rollups, int tier, const FoldLimits& limits);
    bool change(const std::function<void()>& work);
    bool lose(Loss loss, bool done);
    std::size_t step_rows() const;

    Database& database_;
    Space& space_;
    Retention retention_;
    std::function<void(Loss)> lost_;
    std::array<ExitTable, 2> exits_ = {{{"thread_exit", "thread", {}}, {"process_exit", "process", {}}}};
    bool pressed_ = false;
    std::optional<NameSweep> sweep_;
    std::int64_t last_sweep_rows_ = 0;
    std::int64_t changes_since_sweep_ = 0;
};

}  // namespace cpc
