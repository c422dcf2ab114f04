#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "store/appender.hpp"
#include "store/store.hpp"

namespace cpc {

/// The life of the database file: opens it, salvages it when it is damaged, and keeps the warnings about it.
/// Only `status` and `generation` may be called outside the writer's thread.
class DatabaseFile {
public:
    DatabaseFile(const StoreOptions& options, std::string file) : options_(options), file_(std::move(file)) {}

    /// Opens and migrates the file. Returns the connection to pass to every other call.
    Database open();
    /// Stores the interval, folded if it would not fit otherwise. Throws Error.
    void append(Database& database, const Interval& interval);
    /// Throws Error.
    void label(Database& database, const LabelUpdate& update);
    /// One step of pruning. False if there is no more to do for now.
    bool prune(Database& database);
    /// Replaces a damaged file with what can be salvaged of it, unless the file of `generation` is already
    /// replaced.
    void replace(Database& database, int generation, const std::string& cause);
    /// Updates what `status` reports.
    void measure(Database& database);

    StoreStatus status() const;
    /// Rises when the file is replaced. Readers must then open new connections.
    int generation() const { return generation_; }

private:
    void ensure_open(Database& database);
    void check_not_truncated();
    /// Runs `write`, and again after a salvage if the file is damaged.
    void write_or_salvage(Database& database, const std::function<void()>& write);
    void recover(const std::string& cause);
    void report(GivenUp cost);
    void warn(const std::string& topic, const std::string& text, Duration lasts);

    struct Warning {
        std::string text;
        std::chrono::steady_clock::time_point until;
    };

    const StoreOptions& options_;
    std::string file_;
    std::optional<Appender> appender_;
    std::int64_t file_bytes_ = 0;
    bool reopen_ = false;
    std::vector<std::string> set_aside_;
    std::atomic<bool> wants_checkpoint_ = false;
    std::atomic<int> generation_ = 0;

    mutable std::mutex mutex_;
    StoreStatus status_;
    std::map<std::string, Warning> warnings_;
};

}  // namespace cpc
