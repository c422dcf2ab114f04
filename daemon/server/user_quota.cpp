#include "server/user_quota.hpp"

#include <algorithm>
#include <ctime>
#include <limits>
#include <utility>

#include "base/clock.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A user gets a quarter of the loop's time, after a burst of half a second.
constexpr int time_price = 4;
constexpr Duration time_credit = time_price * 500ms;
constexpr Duration longest_wait = 10s;
/// This price holds a user below 10,000 interrupts a second.
constexpr Duration interrupt_price = 100us;

constexpr std::size_t most_rows_of_user = 500'000;
constexpr std::size_t most_rows_of_all = 1'000'000;

/// The loop's CPU time. By the wall clock, users would pay for time in which the daemon was preempted.
Duration loop_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace

UserQuota::UserQuota(EventLoop& loop, Uid uid, std::shared_ptr<std::size_t> rows_of_all)
    : loop_(loop),
      root_(uid == Uid{0}),
      time_(time_credit),
      free_turns_(root_ ? 2 : 1),
      rows_of_all_(std::move(rows_of_all)) {}

void UserQuota::run(EventLoop::Task task) {
    tasks_.push_back(std::move(task));
    schedule();
}

void UserQuota::schedule() {
    if (tasks_.empty() || std::exchange(scheduled_, true)) {
        return;
    }
    const auto next = [weak = weak_from_this()] {
        if (const auto self = weak.lock()) {
            self->run_next();
        }
    };
    if (time_.ready_at() <= Clock::now()) {
        loop_.post(next);
    } else {
        timer_ = loop_.at(time_.ready_at(), next);
    }
}

void UserQuota::run_next() {
    const EventLoop::Task task = std::move(tasks_.front());
    tasks_.pop_front();
    debit(task);
    scheduled_ = false;
    schedule();
}

void UserQuota::debit(const EventLoop::Task& work) {
    if (root_) {
        work();
        return;
    }
    const Duration before = loop_time();
    work();
    time_.spend(time_price * (loop_time() - before), Clock::now());
}

void UserQuota::debit_interrupt() {
    if (!root_) {
        time_.spend(interrupt_price, Clock::now());
    }
}

void UserQuota::query(std::function<void(Turn)> start) {
    queries_.push_back(std::move(start));
    start_query();
}

void UserQuota::start_query() {
    if (free_turns_ == 0 || queries_.empty()) {
        return;
    }
    --free_turns_;
    run([this, start = std::move(queries_.front())] {
        const auto give_back = [weak = weak_from_this()] {
            if (const auto self = weak.lock()) {
                ++self->free_turns_;
                self->start_query();
            }
        };
        start(Turn(nullptr, [&loop = loop_, give_back](void*) { loop.post(give_back); }));
    });
    queries_.pop_front();
}

bool UserQuota::settled() const {
    return time_.ready_at() + time_credit <= Clock::now();
}

bool UserQuota::overdrawn() const {
    return time_.ready_at() > Clock::now() + longest_wait;
}

void HeldRows::set(std::size_t rows) {
    if (!quota_->root_) {
        quota_->rows_ += rows - rows_;
        *quota_->rows_of_all_ += rows - rows_;
        rows_ = rows;
    }
}

std::size_t HeldRows::room() const {
    if (quota_->root_) {
        return std::numeric_limits<std::size_t>::max();
    }
    const auto left = [this](std::size_t most, std::size_t held) {
        return most - std::min(most, held - rows_);
    };
    return std::max(always_room, std::min(left(most_rows_of_user, quota_->rows_),
                                          left(most_rows_of_all, *quota_->rows_of_all_)));
}

}  // namespace cpc
