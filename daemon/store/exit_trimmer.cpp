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
        ++bucket_of(part.owner.uid).records;
    }
    bucket_of(task.owner.uid).records += parts.empty() ? 1 : 0;
    records_ += std::max<std::size_t>(parts.size(), 1);
}

std::string ExitTrimmer::select_rows() const {
    return fmt::format(
        "SELECT rollup, uid, boot, {0}, FALSE, 1 FROM {0}_exit WHERE rollup >= ? ORDER BY rollup", task_);
}

std::string ExitTrimmer::select_packs() const {
    return fmt::format(
        "SELECT p.id >> {0}, uid, boot, p.id, TRUE, tasks "
        "FROM pack p CROSS JOIN workload w ON w.id = p.workload WHERE p.id >= ? << {0} AND {1} ORDER BY p.id",
        pack_id_bits, pack_use_columns.at(raw(use_)));
}

ExitTrimmer::Doomed ExitTrimmer::Doomed::read(const Statement& row) {
    return {.rollup = row.integer(0),
            .uid = row.id<Uid>(1),
            .boot = row.integer(2),
            .key = row.integer(3),
            .packed = row.integer(4) != 0,
            .stored = row.id<std::size_t>(5)};
}

void ExitTrimmer::count() {
    // A prime, because containers get their uids in ranges of 65,536.
    std::vector<Bucket> buckets(4093);
    records_ = 0;
    for (const std::string& select : {select_rows(), select_packs()}) {
        Statement row(database_, select);
        for (row.with(0); row.next();) {
            const Doomed found = Doomed::read(row);
            buckets[raw(found.uid) % buckets.size()].records += found.stored;
            records_ += found.stored;
        }
    }
    buckets_ = std::move(buckets);
}

bool ExitTrimmer::step(std::size_t limit) {
    if (buckets_.empty()) {
        count();
    }
    // The table may run 3% over, so that records are deleted in bulk.
    trimming_ = records_ > limit + (trimming_ ? 0 : limit / 32);
    if (!trimming_) {
        return false;
    }
    std::vector<std::size_t> demands;
    demands.reserve(buckets_.size());
    for (const Bucket& bucket : buckets_) {
        demands.push_back(bucket.records);
    }
    std::vector<Doomed> doomed = choose(fair_level(std::move(demands), limit));
    if (doomed.empty()) {
        // A second exit of a task that has rows was counted, though it added none.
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
        excess.push_back(bucket.records - std::min(bucket.records, level));
        from = excess.back() != 0 ? std::min(from, bucket.oldest_rollup) : from;
    }
    // A step's size is in rows, and four packed tasks take the bytes of one.
    std::size_t room = space_.step_rows() / 2;
    std::size_t wanted = std::accumulate(excess.begin(), excess.end(), std::size_t{});
    std::vector<Doomed> doomed;
    Statement rows(database_, select_rows());
    Statement packs(database_, select_packs());
    bool more_rows = rows.with(from).next();
    bool more_packs = packs.with(from).next();
    while (room != 0 && wanted != 0 && (more_rows || more_packs)) {
        const bool of_rows = more_rows && (!more_packs || rows.integer(0) <= packs.integer(0));
        Statement& row = of_rows ? rows : packs;
        Doomed next = Doomed::read(row);
        std::size_t& left = excess[raw(next.uid) % buckets_.size()];
        next.tasks = std::min(left, next.stored);
        if (next.tasks != 0) {
            left -= next.tasks;
            wanted -= next.tasks;
            room -= std::min(room, 1 + next.tasks / 4);
            doomed.push_back(next);
        }
        (of_rows ? more_rows : more_packs) = row.next();
    }
    return doomed;
}

bool ExitTrimmer::remove(std::span<const Doomed> doomed) {
    std::vector<std::pair<Uid, std::size_t>> removed;
    const auto delete_tasks = [&] {
        removed.clear();
        std::set<std::int64_t> boots;
        // All rows of a task go together, so that no task is left with only a part of its lifetime.
        Statement remove(database_,
                         fmt::format("DELETE FROM {0}_exit WHERE (boot, {0}) = (?, ?) RETURNING uid", task_));
        for (const Doomed& next : doomed) {
            boots.insert(next.boot);
            if (!next.packed) {
                for (remove.with(next.boot, next.key); remove.next();) {
                    removed.emplace_back(remove.id<Uid>(0), 1);
                }
            } else {
                const std::int64_t id =
                    next.tasks < next.stored ? split_pack(database_, next.key, next.tasks) : next.key;
                end_pack_use(database_, use_, id, id);
                removed.emplace_back(next.uid, next.tasks);
            }
        }
        for (const std::int64_t boot : boots) {
            Statement(database_, "UPDATE boot SET exits_lost = 1 WHERE id = ?").with(boot).run();
        }
    };
    if (space_.write(Space::Durable::no, delete_tasks) != Space::Outcome::written) {
        return false;
    }
    for (const Doomed& next : doomed) {
        bucket_of(next.uid).oldest_rollup = next.rollup;
    }
    for (const auto& [owner, tasks] : removed) {
        const std::size_t counted = std::min(bucket_of(owner).records, tasks);
        bucket_of(owner).records -= counted;
        records_ -= counted;
    }
    return true;
}

}  // namespace cpc
