#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>

#include "base/ids.hpp"
#include "runtime/event_loop.hpp"
#include "runtime/rate_limit.hpp"

namespace cpc {

/// What all the connections of one user take from the daemon. It lives on the loop.
///
/// Work for a user waits in that user's queue, and each queue runs one task in a turn of the loop. So the
/// tick and other users wait for one task of a greedy user, never for a backlog. A connection has only a
/// task or two waiting, which bounds the queue.
class UserQuota : public std::enable_shared_from_this<UserQuota> {
public:
    /// The right to have one query in the store, until the last copy goes. Any thread may drop it.
    using Turn = std::shared_ptr<void>;

    /// `rows_of_all` is shared by the quotas of all users but root.
    UserQuota(EventLoop& loop, Uid uid, std::shared_ptr<std::size_t> rows_of_all);

    /// Runs the task later, once the user's earlier work has been paid for.
    void run(EventLoop::Task task);
    /// Runs work that cannot wait, and charges for it.
    void debit(const EventLoop::Task& work);
    /// Charges for having interrupted another CPU.
    void debit_interrupt();
    /// As `run`, once the user's earlier queries have left the store.
    void query(std::function<void(Turn)> start);

    bool root() const { return root_; }
    /// Whether it would be forgiven nothing by being forgotten.
    bool settled() const;
    /// Whether work that cannot wait has run up more than slowing the user's calls can make up for.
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
    /// So many always fit, so that nobody's hoard keeps a short answer from anyone.
    static constexpr std::size_t always_room = 256;

    explicit HeldRows(std::shared_ptr<UserQuota> quota) : quota_(std::move(quota)) {}
    HeldRows(const HeldRows&) = delete;
    HeldRows& operator=(const HeldRows&) = delete;
    ~HeldRows() { set(0); }

    void set(std::size_t rows);
    /// The most that this may be set to.
    std::size_t room() const;

private:
    std::shared_ptr<UserQuota> quota_;
    std::size_t rows_ = 0;
};

}  // namespace cpc
