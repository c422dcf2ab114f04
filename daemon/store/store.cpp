#include "store/store.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "store/batch.hpp"
#include "store/checkpoints.hpp"
#include "store/columns.hpp"
#include "store/database_file.hpp"
#include "store/queries.hpp"
#include "store/schema.hpp"
#include "store/stored_labels.hpp"
#include "store/writer.hpp"

namespace cpc {
namespace {

/// Threads, each with a connection of its own, that take jobs in order. All jobs run before it ends.
class JobQueue {
public:
    using Job = std::function<void(Database&)>;

    void add_thread(Database database) {
        threads_.emplace_back([this, own = std::move(database)](const std::stop_token& stop) mutable {
            while (const Job job = take(stop)) {
                job(own);
            }
        });
    }

    void post(Job job) {
        const std::lock_guard lock(mutex_);
        jobs_.push_back(std::move(job));
        posted_.notify_one();
    }

private:
    Job take(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        if (!posted_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
            return {};
        }
        Job job = std::move(jobs_.front());
        jobs_.pop_front();
        return job;
    }

    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<Job> jobs_;
    std::vector<std::jthread> threads_;  // last, so that they are joined first
};

/// No exception may leave a thread.
template <class Work>
std::optional<Error> attempt(const char* operation, Work work) {
    try {
        work();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    } catch (const std::exception& error) {
        return Error(operation, error.what());
    }
}

Error too_slow(Duration limit) {
    return {"answer", "the query takes more than " + std::to_string(limit / std::chrono::seconds(1)) + " s",
            E2BIG, "Ask for a shorter period or a coarser grouping."};
}

}  // namespace

class Store::Workers {
public:
    explicit Workers(StoreOptions chosen)
        : options(std::move(chosen)),
          file_(std::filesystem::absolute(options.state_dir / "cpc.db")),
          lock_(lock_state_dir(options.state_dir)),
          database_file_(options, file_) {
        Database database = database_file_.open();
        checkpoint = read_checkpoint(database);
        labels = read_labels(database);
        last_rollup_at_start = last_rollup_id(database);
        writer_.add_thread(std::move(database));
        // Two, so that one long query does not hold up every other.
        for (int count = 0; count < 2; ++count) {
            readers_.add_thread(open_reader());
        }
    }

    ~Workers() { closing_ = true; }

    void append(std::shared_ptr<const Interval> interval, Appended done) {
        write("store a rollup", std::move(done), [this, interval = std::move(interval)](Database& database) {
            database_file_.append(database, *interval);
        });
    }

    void label(std::shared_ptr<const LabelUpdate> update, Appended done) {
        write("store the labels", std::move(done), [this, update = std::move(update)](Database& database) {
            database_file_.label(database, *update);
        });
    }

    void write(const char* operation, Appended done, JobQueue::Job job) {
        writer_.post([this, operation, job = std::move(job), done = std::move(done)](Database& database) {
            auto failure = attempt(operation, [&] { job(database); });
            // The write itself succeeded. Reporting a failure would make the caller store a rollup twice.
            attempt("measure the database", [&] { database_file_.measure(database); });
            if (!pruning_.exchange(true)) {
                prune();
            }
            done(std::move(failure));
        });
    }

    void query(std::function<Answer(Database&)> read, Answered done, QueryLimits limits) {
        readers_.post([this, read = std::move(read), done = std::move(done),
                       limits = std::move(limits)](Database& database) {
            const auto unwanted = [&] { return closing_ || (limits.abandoned && limits.abandoned()); };
            auto started = std::chrono::steady_clock::now();
            const auto late = [&] {
                return limits.time && std::chrono::steady_clock::now() - started > *limits.time;
            };
            if (unwanted()) {
                return;
            }
            std::variant<Answer, Error> result;
            thread_local int generation = 0;
            const auto ask = [&] {
                if (const int now = database_file_.generation(); now != generation) {
                    database = open_reader();
                    generation = now;
                }
                const Transaction snapshot(database, Transaction::Mode::read);
                const Interruption interruption(database, [&] { return unwanted() || late(); });
                result = read(database);
            };
            auto failure = attempt("read the database", ask);
            if (failure && failure->code() == damaged) {
                failure = replace(generation, *failure);
                started = std::chrono::steady_clock::now();
                failure = failure ? failure : attempt("read the database", ask);
            }
            if (failure) {
                result = late() ? too_slow(*limits.time) : std::move(*failure);
            }
            if (!unwanted()) {
                done(std::move(result));
            }
        });
    }

    StoreStatus status() const {
        const bool pruning = pruning_;
        StoreStatus status = database_file_.status();
        status.pruning = pruning;
        return status;
    }

    const StoreOptions options;
    Checkpoint checkpoint;
    LabelsBySubject labels;
    std::int64_t last_rollup_at_start = 0;

private:
    Database open_reader() {
        Database reader(file_);
        // The read opens the side files now, while their names still belong to this database.
        reader.execute("PRAGMA query_only = ON; PRAGMA cache_size = -512; PRAGMA user_version");
        return reader;
    }

    /// Each job prunes one step, so that an append waits for one step at most.
    void prune() {
        writer_.post([this](Database& database) {
            bool more = false;
            attempt("prune the database", [&] {
                more = !closing_ && database_file_.prune(database);
                database_file_.measure(database);
            });
            if (more) {
                prune();
            } else {
                pruning_ = false;
            }
        });
    }

    /// Has the writer salvage the database, and waits for it.
    std::optional<Error> replace(int generation, const Error& damage) {
        const auto done = std::make_shared<std::promise<std::optional<Error>>>();
        auto outcome = done->get_future();
        writer_.post([this, generation, cause = std::string(damage.what()), done](Database& database) {
            done->set_value(attempt("salvage the database",
                                    [&] { database_file_.replace(database, generation, cause); }));
        });
        return outcome.get();
    }

    std::string file_;
    Descriptor lock_;
    DatabaseFile database_file_;
    std::atomic<bool> pruning_ = false;
    std::atomic<bool> closing_ = false;
    // The readers end first, so that the writer's connection is the last and checkpoints the WAL.
    JobQueue writer_;
    JobQueue readers_;
};

Store::Store(StoreOptions options) {
    if (options.layout.size() > stored_columns) {
        throw Error(
            "store " + std::to_string(options.layout.size()) + " events",
            "a rollup has room for " + std::to_string(stored_columns) + ", the built-in ones included", E2BIG,
            "Name fewer in --events.");
    }
    workers_ = std::make_unique<Workers>(std::move(options));
}

Store::~Store() = default;

Checkpoint Store::take_checkpoint() {
    return std::exchange(workers_->checkpoint, {});
}

LabelsBySubject Store::take_labels() {
    return std::exchange(workers_->labels, {});
}

std::int64_t Store::last_rollup_at_start() const {
    return workers_->last_rollup_at_start;
}

void Store::label(std::shared_ptr<const LabelUpdate> update, Appended done) {
    workers_->label(std::move(update), std::move(done));
}

void Store::append(std::shared_ptr<const Interval> interval, Appended done) {
    workers_->append(std::move(interval), std::move(done));
}

void Store::history(Selection selection, Answered done, QueryLimits limits) {
    workers_->query([&layout = workers_->options.layout, selection = std::move(selection)](
                        Database& database) { return read_history(database, layout, selection); },
                    std::move(done), std::move(limits));
}

void Store::waits(WaitQuestion question, Selection selection, std::vector<Interval> latest, Answered done,
                  QueryLimits limits) {
    workers_->query(
        [&options = workers_->options, question, selection = std::move(selection),
         latest = std::move(latest)](Database& database) {
            return read_waits(database, options, question, selection, latest);
        },
        std::move(done), std::move(limits));
}

void Store::add_exited(Selection selection, Answer live, std::unordered_set<std::uint64_t> listed,
                       Answered done, QueryLimits limits) {
    workers_->query(
        [&options = workers_->options, selection = std::move(selection), answer = std::move(live),
         listed = std::move(listed), asked = false](Database& database) mutable {
            // The live rows are too many to copy, and the first try has used them up.
            if (std::exchange(asked, true)) {
                throw Error("read the database", "it was damaged, and has been salvaged", EAGAIN,
                            "Ask again.");
            }
            read_exits(database, options, selection, listed, answer);
            return std::move(answer);
        },
        std::move(done), std::move(limits));
}

void Store::batch(std::shared_ptr<Batch> batch, Answered done, QueryLimits limits) {
    workers_->query([&options = workers_->options, batch = std::move(batch)](
                        Database& database) { return read_batch(database, options, *batch); },
                    std::move(done), std::move(limits));
}

const StoreOptions& Store::options() const {
    return workers_->options;
}

StoreStatus Store::status() const {
    return workers_->status();
}

}  // namespace cpc
