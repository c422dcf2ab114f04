#include "store/database_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "store/checkpoints.hpp"
#include "store/salvage.hpp"
#include "store/schema.hpp"
#include "store/stored_labels.hpp"
#include "store/writer.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;

/// By GivenUp.
constexpr std::array<const char*, 7> given_up_texts = {
    "the heaviest users' exit records, tasks, commands and short-lived cgroups are given up early; totals by "
    "user, lasting cgroup and core are exact",
    "rollups are merged into days early; each day's totals by user, lasting cgroup and core are exact",
    "where a rollup has very many users, or a user very many lasting cgroups, the least busy are folded "
    "together",
    "everybody's commands and short-lived cgroups are folded; totals by user, lasting cgroup and core are "
    "exact",
    "days are merged within their month; each month's totals by user, lasting cgroup and core are exact",
    "all cgroups are folded; totals by user and core are exact",
    "the oldest rollups are deleted, with their totals"};

}  // namespace

Database DatabaseFile::open() {
    const auto open_and_read = [&] {
        finish_salvage(file_);
        Database database = open_migrated(file_);
        set_aside_ = files_set_aside(file_);
        // Every start reads these, so damage to them must be found here, where the file can be salvaged.
        read_checkpoint(database);
        read_labels(database);
        last_rollup_id(database);
        measure(database);
        return database;
    };
    try {
        return open_and_read();
    } catch (const Error& error) {
        if (error.code() != damaged) {
            throw;
        }
        recover(error.what());
    }
    return open_and_read();
}

void DatabaseFile::ensure_open(Database& database) {
    if (reopen_) {
        database = open();
        reopen_ = false;
        ++generation_;
    }
    if (!appender_) {
        appender_.emplace(database, options_, file_, [this](GivenUp cost) { report(cost); });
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
    write_or_salvage(database, [&] {
        const bool stored = appender_->append(interval);
        wants_checkpoint_ = !stored || (wants_checkpoint_ && !interval.checkpoint.replaces);
        if (!stored) {
            warn("checkpoint",
                 "The database has no room for the checkpoint, so a restart would count afresh. "
                 "Raise max-disk (--max-disk), or free some space on the disk.",
                 1h);
        }
    });
}

void DatabaseFile::label(Database& database, const LabelUpdate& update) {
    write_or_salvage(database, [&] { appender_->label(update); });
}

void DatabaseFile::write_or_salvage(Database& database, const std::function<void()>& write) {
    try {
        ensure_open(database);
        check_not_truncated();
        write();
    } catch (const Error& error) {
        if (error.code() != damaged) {
            throw;
        }
        replace(database, generation_, error.what());
        write();
    }
}

bool DatabaseFile::prune(Database& database) {
    try {
        ensure_open(database);
        check_not_truncated();
        if (appender_->over_cap()) {
            warn("over", "The database is larger than max-disk, and is being pruned.", 5s);
        }
        return appender_->prune();
    } catch (const std::exception& error) {
        if (const auto* own = dynamic_cast<const Error*>(&error); own != nullptr && own->code() == damaged) {
            replace(database, generation_, error.what());
        } else {
            warn("pruning", std::string("Old history is not being pruned: ") + error.what(), 1min);
        }
        return false;
    }
}

void DatabaseFile::replace(Database& database, int generation, const std::string& cause) {
    if (generation == generation_ && !reopen_) {
        recover(cause);
        appender_.reset();
        file_bytes_ = 0;
        reopen_ = true;
        wants_checkpoint_ = true;
    }
    ensure_open(database);
}

void DatabaseFile::recover(const std::string& cause) {
    if (options_.warn) {
        options_.warn("The database is damaged, and is being salvaged. The fault: " + cause);
    }
    salvage(file_);
}

void DatabaseFile::report(GivenUp cost) {
    const std::string text = given_up_texts.at(raw(cost));
    warn(text,
         appender_->disk_is_short()
             ? fmt::format("The disk is nearly full, so {}. Free some space on it to keep more.", text)
             : fmt::format("To stay within max-disk, {}. Raise max-disk (--max-disk) to keep more.", text),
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
    StoreStatus now{.bytes = static_cast<std::uint64_t>(file_bytes_ + size_of(file_ + "-wal"))};
    now.checkpoint_room = appender_ ? appender_->checkpoint_room() : CheckpointRoom();
    std::erase_if(set_aside_, [](const std::string& name) { return !is_taken(name); });
    if (!set_aside_.empty()) {
        now.warnings.push_back(fmt::format(
            "The database was damaged, and has been set aside as {}. What could be read is in the new one, "
            "and `cpc history` names any rollups that were lost. Delete the damaged files to end this "
            "warning.",
            quote(set_aside_.back())));
    }
    if (const auto start = Statement(database, "SELECT start_ns FROM rollup ORDER BY id LIMIT 1").first()) {
        now.oldest = WallTime(Duration(*start));
    }
    const std::lock_guard lock(mutex_);
    status_ = now;
}

StoreStatus DatabaseFile::status() const {
    const std::lock_guard lock(mutex_);
    StoreStatus status = status_;
    status.wants_whole_checkpoint = wants_checkpoint_;
    for (const auto& [topic, warning] : warnings_) {
        if (warning.until > std::chrono::steady_clock::now()) {
            status.warnings.push_back(warning.text);
        }
    }
    return status;
}

}  // namespace cpc
