#include "store/pruner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "store/merge.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;

struct Tier {
    Duration width;
    FoldLimits limits;
};

constexpr int day_tier = 3;
constexpr std::array<Tier, day_tier + 1> tiers = {{
    {},
    {1min, {.threads = 64, .processes = 256, .commands = 1024}},
    {1h, {.threads = 0, .processes = 64, .commands = 512}},
    {24h, {.threads = 0, .processes = 16, .commands = 256}},
}};

constexpr FoldLimits without_tasks{.threads = 0, .processes = 0};
constexpr FoldLimits without_commands{.threads = 0, .processes = 0, .commands = 0};
constexpr FoldLimits without_cgroups{.threads = 0, .processes = 0, .commands = 0, .cgroups = 0};

/// Making room starts when the database is fuller than high_water, and stops at low_water.
constexpr double high_water = 0.85;
constexpr double low_water = 0.80;

constexpr std::int64_t any_id = std::numeric_limits<std::int64_t>::max();

/// True if two rollups end in one step of `width`, with one boot and layout, and no clock jump.
bool belong_together(const Rollup& first, const Rollup& next, Duration width) {
    return first.boot == next.boot && first.layout == next.layout && !first.stepped && !next.stepped &&
           first.span.end <= next.span.start &&
           step_of(first.span.end, width).start == step_of(next.span.end, width).start;
}

}  // namespace

Pruner::Pruner(Database& database, Space& space, const Retention& retention, std::function<void(Loss)> report)
    : database_(database), space_(space), retention_(retention), report_(std::move(report)) {}

void Pruner::appended(const Interval& interval) {
    const auto add = [](ExitTable& table, const auto& exits) {
        for (const auto& exit : exits) {
            if (table.rows) {
                *table.rows += std::max<std::size_t>(exit.parts.size(), 1);
            }
        }
    };
    add(exits_[0], interval.exited_threads);
    add(exits_[1], interval.exited_processes);
}

bool Pruner::step() {
    return sweep_names(2) || trim_exits(retention_.exits) || apply_retention() || make_room() ||
           space_.shrink();
}

bool Pruner::make_room() {
    const double fullness = space_.fullness();
    making_room_ = fullness > (making_room_ ? low_water : high_water) &&
                   (sweep_names(8) || apply_retention() || coarsen(true) || sweep_names(any_id) ||
                    coarsen(false) || (fullness > high_water && give_up_totals()));
    return making_room_;
}

bool Pruner::apply_retention() {
    const Duration now(database_.integer("SELECT age_ns FROM rollup ORDER BY id DESC LIMIT 1"));
    for (int tier = 0; tier < day_tier; ++tier) {
        if (promote(tier, any_id, now - retention_.keep.at(tier))) {
            return true;
        }
    }
    return delete_oldest(now - retention_.keep[day_tier]);
}

/// Gives up some detail or resolution, but no total by user, cgroup or core.
bool Pruner::coarsen(bool spare_recent) {
    if (report_if(Loss::detail, trim_exits(spare_recent ? space_.capacity_rows() / 16 : 0))) {
        return true;
    }
    const std::int64_t last = spare_recent ? last_before_recent() : any_id;
    return report_if(Loss::detail, fold_oldest(Detail::process, last, without_tasks) ||
                                       fold_oldest(Detail::command, last, without_commands)) ||
           report_if(Loss::resolution, promote(0, last, {}) || promote(1, last, {}) || promote(2, last, {}) ||
                                           merge_shortest_pair(last));
}

bool Pruner::give_up_totals() {
    return report_if(Loss::cgroups, fold_oldest(Detail::cgroup, any_id, without_cgroups)) ||
           report_if(Loss::totals, delete_oldest(Duration::max()));
}

/// The id of the last rollup that is not recent. Recent rollups keep their detail in up to an eighth of the
/// room, so that a full database still shows the present.
std::int64_t Pruner::last_before_recent() {
    std::size_t rows = 0;
    for (Statement row(database_, "SELECT id, weight FROM rollup ORDER BY id DESC"); row.next();) {
        rows += row.id<std::size_t>(1);
        if (rows > space_.capacity_rows() / 8) {
            return row.integer(0);
        }
    }
    return 0;
}

/// A sweep reads every row, so the next starts only after pruning has changed rows in proportion.
bool Pruner::sweep_names(std::int64_t rows_read_per_change) {
    if (!sweep_) {
        if (changes_since_sweep_ <= last_sweep_rows_ / rows_read_per_change) {
            return false;
        }
        sweep_.emplace(database_, space_);
    }
    if (!sweep_->step()) {
        last_sweep_rows_ = sweep_->rows_read();
        changes_since_sweep_ = 0;
        sweep_.reset();
    }
    return true;
}

bool Pruner::trim_exits(std::size_t limit) {
    bool trimmed = false;
    for (ExitTable& table : exits_) {
        // Counting the rows reads a whole index, so the table may run 3% over before it is counted again.
        if (table.rows && *table.rows <= limit + limit / 32) {
            continue;
        }
        table.rows = database_.integer("SELECT count(*) FROM " + table.name);
        std::size_t batch = std::min(*table.rows - std::min(limit, *table.rows), step_rows() / 2);
        // All rows of a task go together, so that no task is left with only a part of its lifetime.
        const std::string oldest = fmt::format("FROM {} ORDER BY rollup LIMIT ?", table.name);
        const std::string note_loss =
            fmt::format("UPDATE boot SET exits_lost = 1 WHERE id IN (SELECT boot {})", oldest);
        const std::string delete_tasks =
            fmt::format("DELETE FROM {0} WHERE (boot, {1}) IN (SELECT boot, {1} {2})", table.name,
                        table.key_column, oldest);
        const auto remove = [&] {
            Statement(database_, note_loss).with(batch).run();
            Statement(database_, delete_tasks).with(batch).run();
        };
        while (batch != 0 && !try_write(remove)) {
            batch /= 4;
        }
        *table.rows -= batch;
        trimmed = trimmed || batch != 0;
    }
    return trimmed;
}

/// Merges the oldest rollups of a tier into the next tier. With `due`, a group that belongs together waits
/// until none of its rollups has an `age` above `due`, so that the group is summed only once.
bool Pruner::promote(int tier, std::int64_t last_id, std::optional<Duration> due) {
    const auto oldest = find_rollups(database_, "tier = ? ORDER BY id LIMIT 1", tier);
    if (oldest.empty() || oldest[0].id > last_id || (due && oldest[0].age > *due)) {
        return false;
    }
    const Tier& target = tiers.at(tier + 1);
    std::vector<Rollup> group = oldest;
    std::size_t rows = oldest[0].weight;
    for (const Rollup& next : find_rollups(database_, "id > ? ORDER BY id LIMIT 64", oldest[0].id)) {
        rows += next.weight;
        if (next.id > last_id || rows > step_rows() || !belong_together(group.back(), next, target.width)) {
            break;
        }
        if (due && next.age > *due) {
            return false;
        }
        if (next.tier != tier) {
            break;
        }
        group.push_back(next);
    }
    const auto before = find_rollups(database_, "id < ? ORDER BY id DESC LIMIT 1", oldest[0].id);
    if (!before.empty() && before[0].tier == tier + 1 && belong_together(before[0], group[0], target.width)) {
        group.insert(group.begin(), before[0]);
    }
    for (std::size_t size = group.size(); size > 1; size /= 2) {
        if (merge(std::span(group).first(size), tier + 1, target.limits)) {
            return true;
        }
    }
    return merge(oldest, tier + 1, target.limits);
}

/// Merges the two neighbours that span the least time, even beyond a day or across boots. A pair with a clock
/// jump goes last, and its sum is marked as stepped. Totals stay exact.
bool Pruner::merge_shortest_pair(std::int64_t last_id) {
    const auto all = find_rollups(database_, "id <= ? ORDER BY id", last_id);
    std::span<const Rollup> best;
    const auto cost = [](std::span<const Rollup> pair) {
        return std::pair(pair[0].stepped || pair[1].stepped || pair[1].span.start < pair[0].span.end,
                         pair[1].span.end - pair[0].span.start);
    };
    for (std::size_t index = 0; index + 1 < all.size(); ++index) {
        const auto pair = std::span(all).subspan(index, 2);
        if (pair[0].layout == pair[1].layout &&
            pair[0].weight + pair[1].weight <= 4 * space_.transaction_rows() &&
            (best.empty() || cost(pair) < cost(best))) {
            best = pair;
        }
    }
    return !best.empty() && merge(best, day_tier, without_commands);
}

bool Pruner::fold_oldest(Detail detail, std::int64_t last_id, const FoldLimits& limits) {
    const auto oldest = find_rollups(database_, "detail >= ? ORDER BY id LIMIT 1", raw(detail));
    return !oldest.empty() && oldest[0].id <= last_id && merge(oldest, oldest[0].tier, limits);
}

/// The newest rollup is never deleted, because the next rollup's age continues from it.
bool Pruner::delete_oldest(Duration due) {
    const auto oldest = find_rollups(database_, "id > ? ORDER BY id LIMIT 2", 0);
    return oldest.size() == 2 && oldest[0].age <= due &&
           try_write([&] { delete_rollups(database_, 0, oldest[0].id); });
}

bool Pruner::merge(std::span<const Rollup> rollups, int tier, const FoldLimits& limits) {
    return try_write([&] { merge_rollups(database_, rollups, tier, limits); });
}

bool Pruner::try_write(const std::function<void()>& work) {
    const std::int64_t before = database_.changes();
    if (space_.write(Space::Durable::no, work) != Space::Outcome::written) {
        return false;
    }
    changes_since_sweep_ += database_.changes() - before;
    return true;
}

bool Pruner::report_if(Loss loss, bool done) {
    if (done) {
        report_(loss);
    }
    return done;
}

std::size_t Pruner::step_rows() const {
    return std::min<std::size_t>(space_.transaction_rows(), 16384);
}

}  // namespace cpc
