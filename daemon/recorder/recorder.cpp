#include "recorder/recorder.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <utility>

#include "base/clock.hpp"
#include "runtime/log.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A cut interrupts every CPU, so clients together get 100 a second, after a burst of 20. On a host so large
/// that a cut takes longer than half of this, they get fewer. The hook's doorbell has an allowance of its
/// own.
constexpr Duration cut_cost = 10ms;
constexpr Duration cut_credit = 20 * cut_cost;

/// After this many exits a rollup is stored without waiting for the tick, to bound their memory.
constexpr std::size_t exits_per_rollup = 4096;

/// If a rollup takes this long to store, the pending interval is folded to save memory, as after a failure.
constexpr Duration hung_after = 30s;

/// About what a switch costs without the hook.
constexpr Duration costly_switch = 3us;
/// In a mean of fewer, one switch during which the hypervisor took the CPU would raise the warning.
constexpr std::uint64_t timed_switches_to_warn = 1000;

constexpr Duration table_warning_lasts = 1h;
constexpr const char* table_warning =
    "The thread table was full, so some work is in no thread's row. Raise max-threads (--max-threads).";
constexpr const char* books_warning =
    "The books do not balance: threads, idle and unattributed do not add up to the cores. This is a fault in "
    "cpcd; please report it.";

/// Labels are never pruned, and are stored twice, so they may take only a small part of max-disk.
std::size_t label_room(const StoreOptions& options) {
    return options.max_disk_bytes != 0
               ? std::min<std::size_t>(options.max_disk_bytes / 16, LabelTable::default_room)
               : LabelTable::default_room;
}

}  // namespace

void Recorder::notify(Followers& followers, const Advance& advance) {
    std::erase_if(followers, [&](const std::weak_ptr<Follower>& weak) {
        const auto follower = weak.lock();
        if (follower) {
            (*follower)(advance);
        }
        return !follower;
    });
}

Recorder::Recorder(EventLoop& loop, SnapshotSource& source, Store& store, Duration interval,
                   Checkpoint booked)
    : loop_(loop),
      source_(source),
      store_(store),
      interval_(interval),
      ledger_(source.layout(), source.origin().time, source.origin().uptime),
      labels_(loop, store),
      cuts_(cut_credit),
      doorbell_cuts_(cut_credit),
      next_tick_(Clock::now() + interval) {
    ledger_.restore_labels(store.take_labels(), store.options().node_cgroup, label_room(store.options()));
    if (source.kept() != nullptr) {
        ledger_.restore(booked);
    }
    const bool resumed = !booked.parts.empty();
    pending_.checkpoint.replaces = !resumed;
    booked = {};
    rollups_.cores.start = rollups_.cores.end = ledger_.overall().end;
    cut();
    if (resumed) {
        roll_up();
    }
    tick_timer_ = loop_.at(next_tick_, [this] { tick(); });
    listen_for_doorbell();
    maintain();
}

void Recorder::after_cut(EventLoop::Task task) {
    waiting_.push_back(std::move(task));
    if (!cut_timer_) {
        cut_timer_ = loop_.at(cuts_.ready_at(), [this] {
            const Duration cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
            cut();
            cuts_.spend(std::max(cut_cost, 2 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before)),
                        Clock::now());
            run_waiting();
        });
    }
}

void Recorder::run_waiting() {
    cut_timer_.reset();
    for (const EventLoop::Task& task : std::exchange(waiting_, {})) {
        task();
    }
}

void Recorder::cut() {
    Advance advance = ledger_.advance(source_.cut());
    if (!advance.interval.cores.empty()) {
        recent_.add(advance.interval);
    }
    if (advance.interval.table_full) {
        if (!table_full_ || Clock::now() - *table_full_ > table_warning_lasts) {
            log::warning(table_warning);
        }
        table_full_ = Clock::now();
    }
    notify(followers_, advance);
    pending_.append(std::move(advance.interval));
    const bool crowded = source_.kept() != nullptr && source_.kept()->crowded() && !storing_;
    if ((crowded || pending_.exited_threads.size() >= exits_per_rollup) && !store_fault_) {
        roll_up();
    }
}

void Recorder::tick() {
    cut();
    roll_up();
    labels_.retry();
    // Missed ticks, as during a suspend, are skipped.
    next_tick_ += interval_ * (1 + (Clock::now() - next_tick_) / interval_);
    tick_timer_ = loop_.at(next_tick_, [this] { tick(); });
}

void Recorder::maintain() {
    if (source_.maintain()) {
        cut();
        recent_.forget();
    }
    maintenance_timer_ = loop_.at(Clock::now() + 1s, [this] { maintain(); });
}

void Recorder::pause(std::optional<Duration> duration) {
    set_paused(true);
    if (duration) {
        paused_until_ = std::chrono::system_clock::now() + *duration;
        resume_timer_ = loop_.at(Clock::now() + *duration, [this] { resume(); });
    }
    log::info("Counting is paused.");
}

void Recorder::resume() {
    set_paused(false);
    log::info("Counting goes on.");
}

void Recorder::set_paused(bool paused) {
    paused_until_.reset();
    resume_timer_.reset();
    // A rollup ends at each edge of a pause, so that history shows a sharp gap. The moment of the change is
    // partly counted, so it goes with the time outside the pause.
    cut();
    if (!paused) {
        roll_up();
    }
    source_.set_paused(paused);
    cut();
    if (paused) {
        roll_up();
    }
    recent_.forget();
}

void Recorder::set_labels(const LabelsBySubject& values, LabelWriter::Done done) {
    // Otherwise the changes that wait for the store would have no bound.
    if (const std::optional<Error>& fault = labels_.fault()) {
        throw Error(*fault);
    }
    LabelUpdate update = ledger_.set_labels(values);
    if (!update.late.empty()) {
        update.late.cover(pending_);
    }
    if (storing_) {
        missed_labels_.add(update.late);
    }
    labels_.write(std::move(update), std::move(done));
}

void Recorder::listen_for_doorbell() {
    doorbell_ = loop_.when_readable(source_.doorbell(), [this] {
        doorbell_timer_ = loop_.at(doorbell_cuts_.ready_at(), [this] {
            doorbell_cuts_.spend(cut_cost, Clock::now());
            cut();
            listen_for_doorbell();
        });
    });
}

void Recorder::roll_up() {
    // Only one rollup is stored at a time, so a slow disk makes rollups longer and builds no queue.
    rollup_due_ = storing_ != nullptr;
    if (rollup_due_ && Clock::now() - storing_since_ > hung_after) {
        pending_.limit_memory(ledger_.labels().node());
    }
    if (rollup_due_ || pending_.cores.empty()) {
        return;
    }
    storing_ = std::make_shared<Interval>(std::exchange(pending_, {}));
    if (const KeptState* kept = source_.kept()) {
        // After a failure the whole state is sent, since changes would pile up for as long as the fault
        // lasts.
        const StoreStatus status = store_.status();
        const bool whole = store_fault_ || status.wants_whole_checkpoint;
        storing_->checkpoint.append(ledger_.take_checkpoint(kept->id(), whole, status.checkpoint_room));
        storing_epoch_ = ledger_.epoch();
    }
    // Now, while the rows are still in this CPU's cache.
    (storing_books_ = rollups_.books).add(*storing_);
    storing_since_ = Clock::now();
    auto outcome = std::make_shared<std::promise<std::optional<Error>>>();
    outcome_ = outcome->get_future();
    store_.append(storing_, [this, &loop = loop_, outcome](std::optional<Error> error) {
        outcome->set_value(std::move(error));
        loop.post([this] { stored(); });
    });
}

void Recorder::stored() {
    const std::optional<Error> error = outcome_.get();
    const std::shared_ptr<Interval> interval = std::move(storing_);
    const LateLabels missed = std::exchange(missed_labels_, {});
    if (error) {
        missed.cover(*interval);
        if (std::exchange(store_fault_, error->what()) != error->what()) {
            log::error(*store_fault_);
        }
        // Nothing is dropped: the next tick tries again with a longer interval.
        if (!pending_.cores.empty()) {
            interval->append(std::move(pending_));
        }
        pending_ = std::move(*interval);
        pending_.limit_memory(ledger_.labels().node());
        return;
    }
    if (std::exchange(store_fault_, std::nullopt)) {
        log::info("The database takes rollups again.");
    }
    if (KeptState* kept = source_.kept()) {
        kept->committed(storing_epoch_);
    }
    const bool was_balanced = rollups_.books.balanced();
    ++rollups_.count;
    rollups_.books = storing_books_;
    rollups_.cores.add_cores(*interval);
    Advance rollup;
    rollup.interval.add_cores(*interval);
    notify(rollup_followers_, rollup);
    if (was_balanced && !rollups_.books.balanced()) {
        log::error(books_warning);
    }
    // After a burst, megabytes would otherwise stay with the allocator for good. During one they are used
    // again.
    const bool large = interval->usage.size() >= exits_per_rollup;
    if (std::exchange(was_large_, large) && !large) {
        malloc_trim(0);
    }
    if (rollup_due_) {
        roll_up();
    }
}

void Recorder::finish() {
    rollup_due_ = false;
    if (storing_) {
        stored();
    }
    store_fault_.reset();
    cut();
    if (!storing_) {
        roll_up();
    }
    if (storing_) {
        stored();
    }
    if (store_fault_) {
        throw Error("store the last rollup", "the database refused it");
    }
    labels_.finish();
}

std::vector<const Interval*> Recorder::unstored() const {
    if (storing_) {
        return {storing_.get(), &pending_};
    }
    return {&pending_};
}

std::vector<std::string> Recorder::warnings() const {
    std::vector<std::string> warnings = store_.status().warnings;
    if (table_full_ && Clock::now() - *table_full_ <= table_warning_lasts) {
        warnings.emplace_back(table_warning);
    }
    if (!rollups_.books.balanced()) {
        warnings.emplace_back(books_warning);
    }
    const HookHealth health = source_.health();
    if (const auto cost = health.cost_per_switch();
        cost > costly_switch && health.timed_switches >= timed_switches_to_warn) {
        warnings.push_back(
            fmt::format("Counting adds {} ns to each context switch. In a virtual machine each read of a "
                        "hardware counter is an exit to the hypervisor: count fewer events, or tsc.",
                        cost->count()));
    }
    if (storing_ && Clock::now() - storing_since_ > hung_after) {
        warnings.emplace_back("The disk is not answering. Totals wait in memory, and may lose their detail.");
    }
    if (store_fault_) {
        warnings.push_back(*store_fault_);
    }
    if (const std::optional<Error>& fault = labels_.fault()) {
        warnings.emplace_back(fault->what());
    }
    return warnings;
}

}  // namespace cpc
