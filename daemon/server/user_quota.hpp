#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>

#include "base/ids.hpp"
#include "runtime/event_loop.hpp"
#include "runtime/rate_limit.hpp"

namespace cpc {

/// Limits the CPU time, queries and memory that one user's connections take from the daemon. Loop thread
/// only.
///
/// Work for a user waits in that user's queue, and each queue runs one task in a turn of the loop. So the
/// tick and other users wait for one task of a greedy user, never for a backlog. A connection has only a
/// task or two waiting, which bounds the queue.
class UserQuota : public std::enable_shared_from_this<UserQuota> {
public:
    /// Permission to run one query in the store, until the last copy is destroyed, which any thread may do.
    using Turn = std::shared_ptr<void>;

    /// `rows_of_all` is shared by the quotas of all users but root.
    UserQuota(EventLoop& loop, Uid uid, std::shared_ptr<std::size_t> rows_of_all);

    /// Queues the task. It runs once the user is within the limit on CPU time.
    void run(EventLoop::Task task);
    /// Runs `work` at once, and debits its CPU time from the quota.
    void debit(const EventLoop::Task& work);
    /// Debits the fixed cost of interrupting another CPU.
    void debit_interrupt();
    /// Queues `start`, as `run` does, once the user's earlier queries have left the store.
    void query(std::function<void(Turn)> start);

    bool root() const { return root_; }
    /// True if the user owes no CPU time, so the quota can be deleted.
    bool settled() const;
    /// True if the user owes so much CPU time that the next call would wait for over ten seconds.
    bool overdrawn() const;

private:
    friend class HeldRows;

    void schedule();
    void run_next();
    void start_query();

    EventLoop& loop_;
    bool root_;
    RateLimit time_;
    std::deque<EventLoop::Task> tasks_;
    bool scheduled_ = false;
    std::shared_ptr<void> timer_;
    std::deque<std::function<void(Turn)>> queries_;
    int free_turns_;
    std::size_t rows_ = 0;
    std::shared_ptr<std::size_t> rows_of_all_;
};

/// Rows that are kept in memory for a user: an unread answer, a stream's gains or a tree's exits.
class HeldRows {
public:
    /// Answers of up to 256 rows are exempt from the quota.
    static constexpr std::size_t always_room = 256;

    explicit HeldRows(std::shared_ptr<UserQuota> quota) : quota_(std::move(quota)) {}
    HeldRows(const HeldRows&) = delete;
    HeldRows& operator=(const HeldRows&) = delete;
    ~HeldRows() { set(0); }

    void set(std::size_t rows);
    /// The most rows that the quota allows this object to hold.
    std::size_t room() const;

private:
    std::shared_ptr<UserQuota> quota_;
    std::size_t rows_ = 0;
};

}  // namespace cpc
