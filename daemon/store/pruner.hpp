#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/compactor.hpp"
#include "store/exit_trimmer.hpp"
#include "store/name_sweep.hpp"
#include "store/relabeller.hpp"
#include "store/stored_lifetimes.hpp"

namespace cpc {

/// What was given up to make room, from the mildest loss to the worst.
enum class GivenUp { detail, resolution, crowds, commands, days, cgroups, totals };

/// Decides what is pruned next: by age, and to make room when the database is nearly full. Each step is one
/// small transaction, so that appends can run in between. docs/retention.md gives the rules.
class Pruner {
public:
    Pruner(Database& database, Space& space, const StoreOptions& options,
           std::function<void(GivenUp)> report);
    Pruner(const Pruner&) = delete;

    /// Keeps its counts up to date after an append.
    void appended(const Interval& interval);
    /// Does one step of pruning. False if there was nothing to do.
    bool step();
    /// Like `step`, but does nothing unless the database is nearly full.
    bool make_room();
    bool nearly_full();

    Lifetimes& lifetimes() { return lifetimes_; }
    Relabeller& relabeller() { return relabeller_; }

private:
    /// One way of making room. It is used only while all before it have nothing left to do.
    struct Stage {
        GivenUp cost;
        std::function<bool()> step;
    };

    std::vector<Stage> make_stages();
    bool run_stages(GivenUp worst);
    bool counting_changes(std::size_t stage, const std::function<bool()>& work);
    bool apply_retention();
    bool sweep_names(std::int64_t rows_read_per_change);
    bool trim_exits(std::size_t limit);
    bool squeeze_through(std::size_t first_level, std::size_t last_level, std::int64_t last_id);
    bool lose_resolution(std::int64_t last_id);
    std::int64_t last_before_recent();

    Database& database_;
    Space& space_;
    Retention retention_;
    std::function<void(GivenUp)> report_;
    StoredLifetimes lifetimes_;
    Compactor rollups_;
    Relabeller relabeller_;
    ExitTrimmer thread_exits_;
    ExitTrimmer process_exits_;
    std::vector<Stage> stages_ = make_stages();
    bool making_room_ = false;

    std::optional<NameSweep> sweep_;
    std::int64_t last_sweep_rows_ = 0;
    std::int64_t changes_since_sweep_ = 0;
    /// The mildest stage that may have left unused names since the last sweep.
    std::size_t unswept_stage_ = 0;
};

}  // namespace cpc
