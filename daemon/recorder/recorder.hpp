#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/source.hpp"
#include "ledger/books.hpp"
#include "ledger/ledger.hpp"
#include "recorder/label_writer.hpp"
#include "recorder/recent_cores.hpp"
#include "runtime/event_loop.hpp"
#include "runtime/rate_limit.hpp"
#include "store/store.hpp"

namespace cpc {

/// What has been rolled up since the daemon started.
struct Rollups {
    std::uint64_t count = 0;
    Books books;
    /// The period and the cores. It has no usage and no exits.
    Interval cores;
};

/// Decides when to cut, and carries each snapshot through the ledger into the store. Loop thread only.
class Recorder {
public:
    using Follower = std::function<void(const Advance&)>;
    using Followers = std::vector<std::weak_ptr<Follower>>;

    /// Calls each follower that is still alive, and removes the others.
    static void notify(Followers& followers, const Advance& advance);

    /// `booked` is empty, or the checkpoint from which the source's kept state has been resumed.
    Recorder(EventLoop& loop, SnapshotSource& source, Store& store, Duration interval, Checkpoint booked);

    /// Runs the task after a fresh cut. Requests that arrive together share one cut.
    void after_cut(EventLoop::Task task);
    /// Calls the follower after every cut, for as long as the caller keeps it alive.
    void follow(const std::shared_ptr<Follower>& follower) { followers_.push_back(follower); }
    /// Calls the follower after every stored rollup, with only the rollup's period and cores.
    void follow_rollups(const std::shared_ptr<Follower>& follower) { rollup_followers_.push_back(follower); }
    /// Frees the perf counters, for `duration` or until `resume`. A later pause replaces this one.
    void pause(std::optional<Duration> duration);
    void resume();
    /// Call it right after a cut. `done` is called once the labels are stored. Throws Error if they are
    /// refused.
    void set_labels(const LabelsBySubject& values, LabelWriter::Done done);
    /// Stores all that is left, once the loop has stopped. Throws Error.
    void finish();

    const Ledger& ledger() const { return ledger_; }
    const Rollups& rollups() const { return rollups_; }
    /// The cores' counts over the latest cuts, with no usage and no exits.
    Interval recent() const { return recent_.get(); }
    const SnapshotSource& source() const { return source_; }
    LiveThreads* live_threads() { return source_.live_threads(); }
    std::optional<WallTime> paused_until() const { return paused_until_; }
    /// The intervals that the store may not have yet, oldest first.
    std::vector<const Interval*> unstored() const;
    std::vector<std::string> warnings() const;

private:
    void cut();
    void run_waiting();
    void tick();
    void maintain();
    void set_paused(bool paused);
    void listen_for_doorbell();
    void roll_up();
    void stored();

    EventLoop& loop_;
    SnapshotSource& source_;
    Store& store_;
    Duration interval_;
    Ledger ledger_;
    LabelWriter labels_;
    Rollups rollups_;
    RecentCores recent_;
    std::optional<WallTime> paused_until_;

    Interval pending_;
    std::shared_ptr<Interval> storing_;
    /// The first values that came while `storing_` was away. It needs them if it comes back.
    LateLabels missed_labels_;
    std::future<std::optional<Error>> outcome_;
    std::uint64_t storing_epoch_ = 0;
    Books storing_books_;  ///< the rollups' books with `storing_` added
    SteadyTime storing_since_;
    bool rollup_due_ = false;
    bool was_large_ = true;  ///< the last rollup; the first cut reads every thread
    std::optional<std::string> store_fault_;
    std::optional<SteadyTime> table_full_;

    Followers followers_;
    Followers rollup_followers_;
    std::vector<EventLoop::Task> waiting_;
    RateLimit cuts_;
    RateLimit doorbell_cuts_;
    SteadyTime next_tick_;
    std::shared_ptr<void> tick_timer_;
    std::shared_ptr<void> maintenance_timer_;
    std::shared_ptr<void> resume_timer_;
    std::shared_ptr<void> cut_timer_;
    std::shared_ptr<void> doorbell_;
    std::shared_ptr<void> doorbell_timer_;
};

}  // namespace cpc
