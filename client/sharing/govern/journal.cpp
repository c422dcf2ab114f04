#include "sharing/govern/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "output/output.hpp"

namespace cpc::client::govern {

Journal::Journal(std::string directory, Cgroups cgroups)
    : path_(directory + "/weights"), cgroups_(std::move(cgroups)) {
    // Whoever can open the directory can lock it, and so keep the governor from starting.
    if (mkdir(directory.c_str(), 0700) == 0 || errno == EEXIST) {
        lock_ = Descriptor(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (!lock_) {
        throw Error::from_errno("keep the original weights in " + directory, "Only root may change weights.");
    }
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
        throw errno == EWOULDBLOCK ? Error("change weights", "another governor is running", 0,
                                           "Stop it first; it then restores the weights.")
                                   : Error::from_errno("lock " + directory);
    }
    load();
}

void Journal::load() {
    const std::string operation = "read the original weights in " + path_;
    const auto text = read_text(path_);
    if (!text && errno != ENOENT) {
        throw Error::from_errno(operation);
    }
    std::size_t number = 0;
    for (const std::string& line : split(text.value_or(""), '\n')) {
        ++number;
        Entry entry;
        std::string digits;
        std::istringstream(line) >> entry.file >> entry.original >> entry.before >> entry.after >> digits;
        const auto cgroup = from_hex(digits);
        if (!cgroup || !cgroup->starts_with('/')) {
            throw Error(operation, fmt::format("line {} is damaged", number), 0,
                        "Remove the file, and set the weights by hand.");
        }
        entries_[*cgroup] = entry;
    }
}

void Journal::save() const {
    if (entries_.empty()) {
        if (unlink(path_.c_str()) != 0 && errno != ENOENT) {
            throw Error::from_errno("remove " + path_);
        }
        return;
    }
    std::string text;
    for (const auto& [cgroup, entry] : entries_) {
        text += fmt::format("{} {} {} {} {}\n", entry.file, entry.original, entry.before, entry.after,
                            to_hex(cgroup));
    }
    // No fsync: a crash that loses the page cache also resets the cgroups.
    const std::string draft = path_ + ".new";
    Output(draft).write(text);
    if (std::rename(draft.c_str(), path_.c_str()) != 0) {
        throw Error::from_errno("replace " + path_);
    }
}

int Journal::original(const std::string& cgroup, Weight found) {
    const auto known = entries_.find(cgroup);
    if (known == entries_.end()) {
        return found.value;
    }
    if (const Entry& entry = known->second; found == Weight{entry.file, entry.after}) {
        return entry.original;
    }
    entries_.erase(known);
    save();
    return found.value;
}

std::map<std::string, std::string> Journal::apply(const std::vector<Change>& changes) {
    std::map<std::string, std::string> failures;
    if (changes.empty()) {
        return failures;
    }
    for (const auto& [cgroup, from, to] : changes) {
        entries_.insert_or_assign(cgroup, Entry{from.file, original(cgroup, from), from.value, to});
    }
    save();
    for (const auto& [cgroup, from, to] : changes) {
        bool made = false;
        try {
            made = cgroups_.replace_weight(cgroup, from, to);
        } catch (const Error& error) {
            failures[cgroup] = error.what();
        }
        Entry& entry = entries_.at(cgroup);
        entry.before = entry.after = made ? to : from.value;
        if (entry.after == entry.original) {
            entries_.erase(cgroup);
        }
    }
    save();
    return failures;
}

std::size_t Journal::restore() {
    std::size_t restored = 0;
    std::optional<Error> failure;
    std::erase_if(entries_, [&](const auto& item) {
        const auto& [cgroup, entry] = item;
        try {
            if (cgroups_.replace_weight(cgroup, {entry.file, entry.after}, entry.original) ||
                cgroups_.replace_weight(cgroup, {entry.file, entry.before}, entry.original)) {
                ++restored;
            }
            return true;
        } catch (const Error& error) {
            failure = error.within("restoring the weight " + std::to_string(entry.original));
            return false;
        }
    });
    save();
    if (failure) {
        throw *failure;
    }
    return restored;
}

}  // namespace cpc::client::govern
