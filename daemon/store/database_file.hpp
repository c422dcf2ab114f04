#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "store/pruner.hpp"
#include "store/store.hpp"

namespace cpc {

/// Appends to the database file, prunes it, holds it within max-disk and replaces it when it is damaged. Only
/// `status` and `generation` may be called outside the writer's thread.
class DatabaseFile {
public:
    DatabaseFile(const StoreOptions& options, std::string file) : options_(options), file_(std::move(file)) {}

    /// Opens and migrates the file. Returns the connection to pass to every other call.
    Database open();
    /// Stores the interval, folded if it would not fit otherwise. Throws Error.
    void append(Database& database, const Interval& interval);
    /// One step of pruning. False if there is no more to do for now.
    bool prune(Database& database);
    /// Sets a damaged file aside and starts a new one, unless the file of `generation` is already replaced.
    void replace(Database& database, int generation, const std::string& cause);
    /// Updates the size and the oldest time that `status` reports.
    void measure(Database& database);

    StoreStatus status() const;
    /// Rises when the file is replaced. Readers must then open new connections.
    int generation() const { return generation_; }

private:
    void ensure_open(Database& database);
    void check_not_truncated();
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
    /// The checkpoint that was read from a damaged file, held until the new file has stored it.
    std::optional<Checkpoint> rescued_;
    /// A damaged file's checkpoint was unreadable. Changes alone would pass for a whole checkpoint, so
    /// nothing is stored until a whole one arrives.
    bool checkpoint_lost_ = false;
    std::atomic<int> generation_ = 0;

    mutable std::mutex mutex_;
    StoreStatus status_;
    std::map<std::string, Warning> warnings_;
};

}  // namespace cpc
