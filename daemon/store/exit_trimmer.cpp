#include "store/exit_trimmer.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "ledger/fair_level.hpp"

namespace cpc {

void ExitTrimmer::appended(const ThreadInfo& task, const std::vector<OwnedCounts>& parts) {
    if (buckets_.empty()) {
        return;
    }
    for (const OwnedCounts& part : parts) {
        ++bucket_of(part.owner.uid).rows;
    }
    bucket_of(task.owner.uid).rows += parts.empty() ? 1 : 0;
    rows_ += std::max<std::size_t>(parts.size(), 1);
}

void ExitTrimmer::count() {
    // A prime, because containers get their uids in ranges of 65,536.
    std::vector<Bucket> buckets(4093);
    rows_ = 0;
    for (Statement row(database_,
                       fmt::format("SELECT uid FROM {0}_exit INDEXED BY {0}_exit_by_rollup", task_));
         row.next(); ++rows_) {
        ++buckets[row.id<std::uint32_t>(0) % buckets.size()].rows;
    }
    buckets_ = std::move(buckets);
}

bool ExitTrimmer::step(std::size_t limit) {
    if (buckets_.empty()) {
        count();
    }
    // The table may run 3% over, so that records are deleted in bulk.
    trimming_ = rows_ > limit + (trimming_ ? 0 : limit / 32);
    if (!trimming_) {
        return false;
    }
    std::vector<std::size_t> demands;
    demands.reserve(buckets_.size());
    for (const Bucket& bucket : buckets_) {
        demands.push_back(bucket.rows);
    }
    std::vector<Doomed> doomed = choose(fair_level(std::move(demands), limit));
    if (doomed.empty()) {
        // An exit that was reported twice was counted twice.
        count();
        return trimming_ = false;
    }
    while (!doomed.empty() && !remove(doomed)) {
        doomed.resize(doomed.size() / 4);
    }
    return !doomed.empty();
}

/// The oldest records of the buckets that have more than `level`.
std::vector<ExitTrimmer::Doomed> ExitTrimmer::choose(std::size_t level) {
    std::vector<std::size_t> excess;
    excess.reserve(buckets_.size());
    std::int64_t from = INT64_MAX;
    for (const Bucket& bucket : buckets_) {
        excess.push_back(bucket.rows - std::min(bucket.rows, level));
        from = excess.back() != 0 ? std::min(from, bucket.oldest_rollup) : from;
    }
    const std::size_t most =
        std::min(space_.step_rows() / 2, std::accumulate(excess.begin(), excess.end(), std::size_t{}));
    std::vector<Doomed> doomed;
    Statement row(
        database_,
        fmt::format("SELECT boot, {0}, rollup, uid FROM {0}_exit WHERE rollup >= ? ORDER BY rollup", task_));
    for (row.with(from); doomed.size() < most && row.next();) {
        Bucket& bucket = bucket_of(row.id<Uid>(3));
        if (std::size_t& left = excess[static_cast<std::size_t>(&bucket - buckets_.data())]; left != 0) {
            --left;
            doomed.push_back({row.integer(0), row.integer(1), row.integer(2), &bucket});
        }
    }
    return doomed;
}

bool ExitTrimmer::remove(std::span<const Doomed> tasks) {
    std::vector<Uid> owners;
    const auto delete_tasks = [&] {
        owners.clear();
        std::set<std::int64_t> boots;
        // All rows of a task go together, so that no task is left with only a part of its lifetime.
        Statement remove(database_,
                         fmt::format("DELETE FROM {0}_exit WHERE (boot, {0}) = (?, ?) RETURNING uid", task_));
        for (const Doomed& task : tasks) {
            boots.insert(task.boot);
            for (remove.with(task.boot, task.task); remove.next();) {
                owners.push_back(remove.id<Uid>(0));
            }
        }
        for (const std::int64_t boot : boots) {
            Statement(database_, "UPDATE boot SET exits_lost = 1 WHERE id = ?").with(boot).run();
        }
    };
    if (space_.write(Space::Durable::no, delete_tasks) != Space::Outcome::written) {
        return false;
    }
    for (const Doomed& task : tasks) {
        task.bucket->oldest_rollup = task.rollup;
    }
    for (const Uid owner : owners) {
        if (std::size_t& rows = bucket_of(owner).rows; rows != 0) {
            --rows;
            --rows_;
        }
    }
    return true;
}

}  // namespace cpc
