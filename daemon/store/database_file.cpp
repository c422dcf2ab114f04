#include "store/database_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "store/checkpoints.hpp"
#include "store/schema.hpp"
#include "store/writer.hpp"

namespace cpc {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::array<const char*, 4> loss_warnings = {
    "exit records and the detail of threads, processes and commands are given up early; totals by user, "
    "cgroup and core are exact",
    "rollups are merged into longer ones early; totals by user, cgroup and core are exact",
    "cgroups are folded into \"other\"; totals by user and core are exact",
    "the oldest rollups are deleted, with their totals"};

std::uintmax_t size_of(const std::string& path) {
    std::error_code absent;
    const auto bytes = fs::file_size(path, absent);
    return absent ? 0 : bytes;
}

}  // namespace

Database DatabaseFile::open() {
    const auto open_and_read = [&] {
        Database database = open_migrated(file_);
        // Every start reads these, so damage to them must be found here, where the file can be set aside.
        read_checkpoint(database);
        measure(database);
        return database;
    };
    try {
        return open_and_read();
    } catch (const Error& error) {
        if (error.code() != damaged) {
            throw;
        }
        set_aside(error.what());
    }
    return open_and_read();
}

void DatabaseFile::ensure_open(Database& database) {
    if (reopen_) {
        database = open();
        reopen_ = false;
        ++generation_;
    }
    if (!pruner_) {
        space_.emplace(database, options_.max_disk_bytes);
        pruner_.emplace(database, *space_, options_.retention, [this](Loss loss) { report(loss); });
    }
}

/// Looks at the file's size, because the writer's page cache would hide a truncation or a removal.
void DatabaseFile::check_not_truncated() {
    if (size_of(file_) >= file_bytes_) {
        return;
    }
    if (size_of(file_) == 0) {
        throw Error("use the database " + quote(file_), "it has been emptied or removed", damaged);
    }
    Database(file_).check_integrity();
}

void DatabaseFile::append(Database& database, const Interval& interval) {
    try {
        ensure_open(database);
        check_not_truncated();
        write_within_cap(database, interval);
    } catch (const Error& error) {
        if (error.code() != damaged) {
            throw;
        }
        replace(database, generation_, error.what());
        write_within_cap(database, interval);
    }
    rescued_.reset();
    checkpoint_lost_ = checkpoint_lost_ && !interval.checkpoint.replaces;
}

void DatabaseFile::write_within_cap(Database& database, const Interval& interval) {
    const std::size_t usual = space_->transaction_rows();
    std::optional<Interval> folded;
    std::size_t rows = usual;
    std::size_t cgroups = 8 * usual;
    // Each call folds more of the interval. Cgroups are folded only when no finer detail is left.
    const auto fold = [&] {
        if (rows == 0 && cgroups == 0) {
            throw Error("store a rollup", "not even its totals fit within max-disk", ENOSPC,
                        "Raise max-disk (--max-disk).");
        }
        cgroups /= rows == 0 ? 2 : 1;
        rows /= folded ? 4 : 2;
        if (!folded) {
            folded = interval;
        }
        folded->fold({rows, rows, rows, rows == 0 ? cgroups : FoldLimits::all, rows});
    };
    if (interval.usage.size() + interval.exited_threads.size() + interval.exited_processes.size() >
        3 * usual) {
        fold();
    }
    const auto write = [&] {
        write_rollup(database, options_, folded ? *folded : interval);
        if (rescued_) {
            write_checkpoint(database, *rescued_);
        }
        if (!checkpoint_lost_ || interval.checkpoint.replaces) {
            write_checkpoint(database, interval.checkpoint);
        }
    };
    for (Space::Outcome outcome{};
         (outcome = space_->write(Space::Durable::yes, write)) != Space::Outcome::written;) {
        bool made_room = false;
        // A file may be far over a lowered cap. Prune only as much as one append can need.
        const double enough = space_->fullness() - 0.2;
        while (outcome == Space::Outcome::database_full && space_->fullness() > enough &&
               pruner_->make_room()) {
            made_room = true;
        }
        if (!made_room) {
            fold();
        }
    }
    pruner_->appended(folded ? *folded : interval);
    if (folded) {
        const bool cgroups_lost = std::ranges::any_of(
            folded->usage, [](const auto& entry) { return entry.second.detail == Detail::user; });
        report(cgroups_lost ? Loss::cgroups : Loss::detail);
    }
}

bool DatabaseFile::prune(Database& database) {
    try {
        ensure_open(database);
        check_not_truncated();
        return pruner_->step();
    } catch (const Error& error) {
        if (error.code() == damaged) {
            replace(database, generation_, error.what());
        } else {
            warn("pruning", std::string("Old history is not being pruned: ") + error.what(), 1min);
        }
        return false;
    }
}

void DatabaseFile::replace(Database& database, int generation, const std::string& cause) {
    if (generation == generation_ && !reopen_) {
        try {
            if (!rescued_) {
                rescued_ = read_checkpoint(database);
            }
        } catch (const Error&) {
            checkpoint_lost_ = true;
        }
        set_aside(cause);
        pruner_.reset();
        file_bytes_ = 0;
        reopen_ = true;
    }
    ensure_open(database);
}

void DatabaseFile::set_aside(const std::string& cause) {
    const std::string text = fmt::format(
        "The database was damaged and has been set aside as {}; history starts afresh. The fault: {}",
        quote(move_aside(file_)), cause);
    warn("damage", text, 24h * 365);
}

void DatabaseFile::report(Loss loss) {
    const std::string text = loss_warnings.at(raw(loss));
    warn(text, fmt::format("To stay within max-disk, {}. Raise max-disk (--max-disk) to keep more.", text),
         24h);
}

void DatabaseFile::warn(const std::string& topic, const std::string& text, Duration lasts) {
    const auto now = std::chrono::steady_clock::now();
    Warning before;
    {
        const std::lock_guard lock(mutex_);
        before = std::exchange(warnings_[topic], {text, now + lasts});
    }
    if (options_.warn && (before.text != text || before.until < now)) {
        options_.warn(text);
    }
}

void DatabaseFile::measure(Database& database) {
    file_bytes_ = size_of(file_);
    StoreStatus now{.bytes = file_bytes_ + size_of(file_ + "-wal")};
    if (const auto start =
            Statement(database, "SELECT start_ns FROM rollup ORDER BY end_ns LIMIT 1").first()) {
        now.oldest = WallTime(Duration(*start));
    }
    const std::lock_guard lock(mutex_);
    status_ = now;
}

StoreStatus DatabaseFile::status() const {
    const std::lock_guard lock(mutex_);
    StoreStatus status = status_;
    for (const auto& [topic, warning] : warnings_) {
        if (warning.until > std::chrono::steady_clock::now()) {
            status.warnings.push_back(warning.text);
        }
    }
    return status;
}

}  // namespace cpc
