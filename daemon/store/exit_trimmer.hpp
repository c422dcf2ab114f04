#pragma once

#include <span>
#include <string>
#include <vector>

#include "ledger/interval.hpp"
#include "store/pack.hpp"
#include "store/space.hpp"

namespace cpc {

/// Holds the exit records of threads, or those of processes, to a limit. The users who have the most lose
/// their oldest.
class ExitTrimmer {
public:
    ExitTrimmer(Database& database, Space& space, PackUse use)
        : database_(database),
          space_(space),
          use_(use),
          task_(use == PackUse::thread_exit ? "thread" : "process") {}

    /// Counts the rows that an append has added for one task.
    void appended(const ThreadInfo& task, const std::vector<OwnedCounts>& parts);
    /// Deletes some records if there are more than `limit`. False if there was nothing to do.
    bool step(std::size_t limit);

private:
    /// Users are counted in buckets, since there may be any number of them.
    struct Bucket {
        std::size_t records = 0;
        std::int64_t oldest_rollup = 0;  ///< it has no record before this
    };

    /// A task that has rows, or the first tasks of a pack.
    struct Doomed {
        std::int64_t rollup = 0;
        Uid uid{};
        std::int64_t boot = 0;
        std::int64_t key = 0;  ///< of the task or the pack
        bool packed = false;
        std::size_t stored = 1;  ///< how many tasks the pack has
        std::size_t tasks = 1;   ///< how many of those go

        /// From the current row of `select_rows` or `select_packs`.
        static Doomed read(const Statement& row);
    };

    Bucket& bucket_of(Uid uid) { return buckets_[raw(uid) % buckets_.size()]; }
    /// Selects the fields of a Doomed, from the rollup of its parameter on.
    std::string select_rows() const;
    std::string select_packs() const;
    void count();
    std::vector<Doomed> choose(std::size_t level);
    bool remove(std::span<const Doomed> doomed);

    Database& database_;
    Space& space_;
    PackUse use_;
    std::string task_;             ///< as SQL's names have it
    std::vector<Bucket> buckets_;  ///< empty until the rows have been counted
    std::size_t records_ = 0;
    bool trimming_ = false;
};

}  // namespace cpc
