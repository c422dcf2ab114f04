#pragma once

#include <span>
#include <string>
#include <vector>

#include "ledger/interval.hpp"
#include "store/space.hpp"

namespace cpc {

/// Holds one table of exit records to a limit. The users who have the most lose their oldest.
class ExitTrimmer {
public:
    /// `task` is "thread" or "process".
    ExitTrimmer(Database& database, Space& space, std::string task)
        : database_(database), space_(space), task_(std::move(task)) {}

    /// Counts the rows that an append has added for one task.
    void appended(const ThreadInfo& task, const std::vector<OwnedCounts>& parts);
    /// Deletes some records if there are more than `limit`. False if there was nothing to do.
    bool step(std::size_t limit);

private:
    /// Users are counted in buckets, since there may be any number of them.
    struct Bucket {
        std::size_t rows = 0;
        std::int64_t oldest_rollup = 0;  ///< it has no record before this
    };

    struct Doomed {
        std::int64_t boot, task, rollup;
        Bucket* bucket;
    };

    Bucket& bucket_of(Uid uid) { return buckets_[raw(uid) % buckets_.size()]; }
    void count();
    std::vector<Doomed> choose(std::size_t level);
    bool remove(std::span<const Doomed> tasks);

    Database& database_;
    Space& space_;
    std::string task_;
    std::vector<Bucket> buckets_;  ///< empty until the rows have been counted
    std::size_t rows_ = 0;
    bool trimming_ = false;
};

}  // namespace cpc
