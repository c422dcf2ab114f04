// Saving and restoring the ledger. Each key starts with a letter for its kind.
#include <algorithm>
#include <utility>

#include "ledger/archive.hpp"
#include "ledger/ledger.hpp"

namespace cpc {
namespace {

/// Raise `format` with any change to what is saved. Older checkpoints are then ignored.
constexpr std::uint32_t format = 1;

enum class Kind : char { head = 'h', core = 'c', slot = 's', thread = 't', process = 'p', workload = 'w' };

template <class... Values>
std::string pack(const Values&... values) {
    return Archive<false>()(values...).take();
}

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
void save(Checkpoint& checkpoint, Kind kind, const std::unordered_map<Key, bool>& changed, const Table& table,
          Pack pack_value) {
    for (const auto& [key, saved] : changed) {
        if (const auto entry = table.find(key); entry != table.end()) {
            checkpoint.entries[pack(kind, key)] = pack_value(entry->second);
        } else if (saved) {
            checkpoint.entries[pack(kind, key)] = std::nullopt;
        }
    }
}

}  // namespace

std::optional<Bookmark> Ledger::bookmark_of(const Checkpoint& checkpoint) {
    const auto head = checkpoint.entries.find(pack(Kind::head, format));
    if (head == checkpoint.entries.end()) {
        return std::nullopt;
    }
    CgroupPaths none;
    Bookmark bookmark;
    std::uint64_t entries = 0;
    Archive<true>(head->second.value(), none)(bookmark, entries);
    // A database that was begun anew has only the entries that changed since.
    return entries == checkpoint.entries.size() ? std::optional(bookmark) : std::nullopt;
}

Checkpoint Ledger::take_checkpoint(std::uint64_t state_id, bool whole) {
    Checkpoint checkpoint{.replaces = whole};
    const std::uint64_t entries = 1 + last_cores_.size() + last_readings_.size() + threads_.size() +
                                  processes_.size() + workloads_.totals().size();
    checkpoint.entries[pack(Kind::head, format)] =
        pack(Bookmark{state_id, epoch_}, entries, overall_.start, overall_.end, overall_.elapsed, uptime_,
             exited_threads_, finished_);
    for (const auto& [cpu, last] : last_cores_) {
        Archive<false> archive;
        core_fields(archive(overall_.cores.at(cpu)), last);
        checkpoint.entries[pack(Kind::core, cpu)] = archive.take();
    }
    Changes changes = std::exchange(changes_.value(), {});
    if (whole) {
        changes = {keys_of(last_readings_), keys_of(threads_), keys_of(processes_)};
        for (const auto& [key, counts] : workloads_.totals()) {
            changes.workloads.insert(key);
        }
    }
    save(checkpoint, Kind::slot, changes.slots, last_readings_, [](const LastReading& last) {
        return pack(last.thread, last.sequence, std::vector<Count>(last.counts.begin(), last.counts.end()));
    });
    save(checkpoint, Kind::thread, changes.threads, threads_,
         [](const LiveThread& thread) { return pack(thread.info, thread.sequence, thread.parts); });
    save(checkpoint, Kind::process, changes.processes, processes_, [](const ProcessTotals& process) {
        return pack(process.leader, process.threads, process.live_threads, process.parts);
    });
    for (const Workloads::Key& key : changes.workloads) {
        checkpoint.entries[pack(Kind::workload, key.owner, key.cgroup, key.command)] =
            pack(workloads_.totals().at(key));
    }
    return checkpoint;
}

void Ledger::restore(const Checkpoint& checkpoint) {
    changes_.emplace();
    for (const auto& [name, bytes] : checkpoint.entries) {
        Archive<true> key(name, cgroups_);
        Archive<true> value(bytes.value(), cgroups_);
        Kind kind{};
        key(kind);
        if (kind == Kind::head) {
            Bookmark bookmark;
            std::uint64_t entries = 0;
            value(bookmark, entries, overall_.start, overall_.end, overall_.elapsed, uptime_, exited_threads_,
                  finished_);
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
            value(process.leader, process.threads, process.live_threads, process.parts);
            processes_[process.leader.process] = process;
        } else {
            Workloads::Key workload;
            Counts counts;
            key(workload.owner, workload.cgroup, workload.command);
            value(counts);
            workloads_.restore(workload, counts);
        }
    }
}

}  // namespace cpc
