// Saving and restoring the ledger. Each key starts with a letter for its kind.
#include <algorithm>
#include <utility>

#include "ledger/archive.hpp"
#include "ledger/ledger.hpp"

namespace cpc {
namespace {

/// Raise `format` with any change to what is saved. Older checkpoints are then ignored.
constexpr std::uint32_t format = 4;

/// Paths sort first, so they are restored before the entries that refer to them.
enum class Kind : char {
    path = '/',
    head = 'h',
    core = 'c',
    slot = 's',
    thread = 't',
    process = 'p',
    workload = 'w'
};

struct Packer {
    CgroupPaths& paths;

    template <class... Values>
    std::string operator()(const Values&... values) const {
        return Archive<false>(paths)(values...).take();
    }
};

template <class Archived, class Reading>
void core_fields(Archived& archive, Reading& last) {
    archive(last.total, last.idle, last.unattributed, last.estimated_ns, last.missed_ns);
}

template <class Table>
std::unordered_map<typename Table::key_type, bool> keys_of(const Table& table) {
    std::unordered_map<typename Table::key_type, bool> keys;
    for (const auto& [key, value] : table) {
        keys.emplace(key, false);
    }
    return keys;
}

/// Saves or removes the `changed` keys. Each key's flag is true if an earlier checkpoint has it.
template <class Key, class Table, class Pack>
void save(Checkpoint& checkpoint, Packer pack, Kind kind, const std::unordered_map<Key, bool>& changed,
          const Table& table, Pack pack_value) {
    for (const auto& [key, saved] : changed) {
        if (const auto entry = table.find(key); entry != table.end()) {
            checkpoint.entries[pack(kind, key)] = pack_value(entry->second);
        } else if (saved) {
            checkpoint.entries[pack(kind, key)] = std::nullopt;
        }
    }
}

void save_workloads(Checkpoint& checkpoint, Packer pack, Workloads& workloads) {
    for (const auto& [where, saved] : workloads.take_changes(checkpoint.replaces)) {
        const auto& [path, key] = where;
        std::optional<std::string>& value =
            checkpoint.entries[pack(Kind::workload, path, key.owner, key.command, key.labels)];
        value.reset();
        const auto entry = workloads.cgroups().find(*path);
        if (entry != workloads.cgroups().end() && entry->second.totals.contains(key)) {
            const Workloads::Cgroup& cgroup = entry->second;
            const Workloads::Total& total = cgroup.totals.at(key);
            value = pack(total.counts, total.used, cgroup.id, cgroup.removal, cgroup.unwatched);
        }
    }
}

void save_paths(Checkpoint& checkpoint, Packer pack) {
    const CgroupPaths::Changes changes = pack.paths.take_changes();
    for (const auto& [number, path] : changes.added) {
        checkpoint.entries[pack(Kind::path, number)] = *path;
    }
    for (const std::uint64_t number : changes.removed) {
        checkpoint.entries[pack(Kind::path, number)] = std::nullopt;
    }
}

}  // namespace

std::optional<Bookmark> Ledger::bookmark_of(const Checkpoint& checkpoint) {
    CgroupPaths none;
    const auto head = checkpoint.entries.find(Packer{none}(Kind::head, format));
    if (head == checkpoint.entries.end()) {
        return std::nullopt;
    }
    Bookmark bookmark;
    std::uint64_t entries = 0;
    Archive<true>(head->second.value(), none)(bookmark, entries);
    // A database that was begun anew has only the entries that changed since.
    return entries == checkpoint.entries.size() ? std::optional(bookmark) : std::nullopt;
}

Checkpoint Ledger::take_checkpoint(std::uint64_t state_id, bool whole) {
    Checkpoint checkpoint{.replaces = whole};
    const Packer pack{cgroups_};
    for (const auto& [cpu, last] : last_cores_) {
        Archive<false> archive(cgroups_);
        core_fields(archive(overall_.cores.at(cpu)), last);
        checkpoint.entries[pack(Kind::core, cpu)] = archive.take();
    }
    Changes changes = std::exchange(changes_.value(), {});
    if (whole) {
        changes = {keys_of(last_readings_), keys_of(threads_), keys_of(processes_)};
        cgroups_.forget_numbers();
    }
    save(checkpoint, pack, Kind::slot, changes.slots, last_readings_, [&](const LastReading& last) {
        return pack(last.thread, last.sequence, std::vector<Count>(last.counts.begin(), last.counts.end()));
    });
    save(checkpoint, pack, Kind::thread, changes.threads, threads_,
         [&](const LiveThread& thread) { return pack(thread.info, thread.sequence, thread.parts); });
    save(checkpoint, pack, Kind::process, changes.processes, processes_, [&](const ProcessTotals& process) {
        return pack(process.leader, process.threads, process.live_threads, process.parts,
                    process.exited_apart, process.parent);
    });
    save_workloads(checkpoint, pack, workloads_);
    save_paths(checkpoint, pack);
    const std::uint64_t entries = 1 + last_cores_.size() + last_readings_.size() + threads_.size() +
                                  processes_.size() + workloads_.size() + cgroups_.numbered();
    checkpoint.entries[pack(Kind::head, format)] =
        pack(Bookmark{state_id, epoch_}, entries, overall_.start, overall_.end, overall_.elapsed,
             overall_.table_full, uptime_, exited_threads_, finished_);
    return checkpoint;
}

void Ledger::restore(const Checkpoint& checkpoint) {
    changes_.emplace();
    for (const auto& [name, bytes] : checkpoint.entries) {
        Archive<true> key(name, cgroups_);
        Archive<true> value(bytes.value(), cgroups_);
        Kind kind{};
        key(kind);
        if (kind == Kind::path) {
            std::uint64_t number = 0;
            key(number);
            cgroups_.restore(number, *bytes);
        } else if (kind == Kind::head) {
            Bookmark bookmark;
            std::uint64_t entries = 0;
            value(bookmark, entries, overall_.start, overall_.end, overall_.elapsed, overall_.table_full,
                  uptime_, exited_threads_, finished_);
            epoch_ = bookmark.epoch;
        } else if (kind == Kind::core) {
            Cpu cpu{};
            key(cpu);
            core_fields(value(overall_.cores[cpu]), last_cores_[cpu]);
        } else if (kind == Kind::slot) {
            std::uint32_t slot = 0;
            key(slot);
            LastReading& last = last_readings_[slot];
            std::vector<Count> counts;
            value(last.thread, last.sequence, counts);
            std::transform(
                counts.begin(),
                counts.begin() + static_cast<std::ptrdiff_t>(std::min(counts.size(), last.counts.size())),
                last.counts.begin(), [](Count count) { return static_cast<std::uint64_t>(count); });
        } else if (kind == Kind::thread) {
            LiveThread thread;
            value(thread.info, thread.sequence, thread.parts);
            threads_[thread.info.key] = thread;
        } else if (kind == Kind::process) {
            ProcessTotals process;
            value(process.leader, process.threads, process.live_threads, process.parts, process.exited_apart,
                  process.parent);
            processes_[process.leader.process] = process;
        } else {
            Workloads::Cgroup cgroup;
            Workloads::Key workload;
            key(cgroup.path, workload.owner, workload.command, workload.labels);
            Workloads::Total& total = cgroup.totals[workload];
            value(total.counts, total.used, cgroup.id, cgroup.removal, cgroup.unwatched);
            workloads_.restore(std::move(cgroup));
        }
    }
    workloads_.track_changes();
}

}  // namespace cpc
