#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "store/pruner.hpp"
#include "store/store.hpp"

namespace cpc {

/// Keeps the database file: within its cap, pruned, and replaced when it is damaged. Only `status` and
/// `generation` may be called from other threads than the writer's.
class DatabaseFile {
public:
    DatabaseFile(const StoreOptions& options, std::string file) : options_(options), file_(std::move(file)) {}

    /// The connection to pass to every other call.
    Database open();
    /// Stores the interval, folded if it must be. Throws Error.
    void append(Database& database, const Interval& interval);
    /// One step of pruning. False if there is no more to do for now.
    bool prune(Database& database);
    /// Sets the file aside, if it is still that generation, and starts another.
    void replace(Database& database, int generation, const std::string& cause);
    void measure(Database& database);

    StoreStatus status() const;
    /// Rises when the file is replaced. Connections to an earlier one must be opened again.
    int generation() const { return generation_; }

private:
    void attach(Database& database);
    void check_file();
    void write_within_cap(Database& database, const Interval& interval);
    void set_aside(const std::string& cause);
    void report(Loss loss);
    void warn(const std::string& topic, const std::string& text, Duration lasts);

    struct Warning {
        std::string text;
        std::chrono::steady_clock::time_point until;
    };

    const StoreOptions& options_;
    std::string file_;
    std::optional<Space> space_;
    std::optional<Pruner> pruner_;
    std::uintmax_t file_bytes_ = 0;
    bool reopen_ = false;
    /// What a damaged file had of the checkpoint, until the new one has it.
    std::optional<Checkpoint> rescued_;
    /// Changes to a checkpoint that is gone would pass for a whole one, so they are not stored.
    bool checkpoint_lost_ = false;
    std::atomic<int> generation_ = 0;

    mutable std::mutex mutex_;
    StoreStatus status_;
    std::map<std::string, Warning> warnings_;
};

}  // namespace cpc
