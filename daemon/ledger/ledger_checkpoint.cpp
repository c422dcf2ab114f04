// Saving and restoring the ledger. The checkpoint is a log: the whole state, and then each rollup's changes.
// A part of it is a header and then records, each of which begins with its kind.
#include <algorithm>
#include <utility>

#include "ledger/archive.hpp"
#include "ledger/ledger.hpp"

namespace cpc {
namespace {

/// Raise `format` with any change to what is saved. Older checkpoints are then ignored.
constexpr std::uint32_t format = 6;

/// The store copies each part whole, so they are kept to about this size.
constexpr std::size_t part_bytes = 128 << 10;

/// About what a thread, a process or a live total takes, and seldom more.
constexpr std::size_t entry_bytes = 200;

enum class Kind : std::uint8_t { totals, core, gains, slot, thread, process, workload };

struct PartHeader {
    std::uint32_t format = 0;
    std::uint64_t place = 0;  ///< in the log
    Bookmark bookmark;
};

template <class Archived>
void header_fields(Archived& archive, PartHeader& header) {
    archive(header.format, header.place, header.bookmark.state_id, header.bookmark.epoch);
}

template <class Archived>
void core_fields(Archived& archive, const CoreUsage& overall, const CoreReading& last) {
    archive(overall, last.total, last.idle, last.unattributed, last.estimated_ns, last.missed_ns,
            last.guest_ns);
}

template <class Archived>
void process_fields(Archived& archive, const ProcessTotals& process) {
    archive(process.leader, process.threads, process.live_threads, process.parts, process.exited_apart,
            process.parent);
}

template <class Archived>
void workload_fields(Archived& archive, const Workloads::Cgroup& cgroup, const Workloads::Total& total) {
    archive(total.counts, total.used, cgroup.id, cgroup.removal, cgroup.unwatched);
}

/// Makes each charge 0 if it equals its raw count, as most do. A second call undoes the first.
void toggle_charges(Counts& gain, const Quantities& columns) {
    for (const QuantityColumns& quantity : columns) {
        if (quantity.charged != quantity.raw) {
            gain.values.set(quantity.charged, gain[quantity.charged] ^ gain[quantity.raw]);
        }
    }
}

/// A bit for each column that is not zero, and then those columns.
template <class Archived>
void gain_fields(Archived& archive, Counts& gain) {
    std::uint32_t present = 0;
    for (std::size_t column = 0; column < gain.values.size(); ++column) {
        present |= gain[column] != 0 ? 1U << column : 0;
    }
    archive(present);
    for (std::size_t column = 0; column < gain.values.size(); ++column) {
        if ((present >> column & 1) != 0) {
            archive.element(gain.values, column);
        }
    }
}

}  // namespace

class Ledger::CheckpointWriter {
public:
    CheckpointWriter(Ledger& ledger, Bookmark bookmark, bool whole)
        : ledger_(ledger),
          log_(ledger.log_.value()),
          bookmark_(bookmark),
          checkpoint_{.replaces = whole},
          out_(ledger.cgroups_, log_.texts) {}

    Checkpoint write() {
        CheckpointLog::Changes changes = std::exchange(log_.changes, {});
        // Gains come first, since they add to the entries that the other records replace.
        write_gains(changes);
        write_table(Kind::slot, changes.slots, ledger_.last_readings_,
                    [&](const LastReading& last) { out_(last.thread, last.sequence, last.counts); });
        write_table(Kind::thread, changes.threads, ledger_.threads_,
                    [&](const LiveThread& thread) { out_(thread.info, thread.sequence, thread.parts); });
        write_table(Kind::process, changes.processes, ledger_.processes_,
                    [&](const ProcessTotals& process) { process_fields(out_, process); });
        write_workloads();
        const Interval& overall = ledger_.overall_;
        for (const auto& [cpu, last] : ledger_.last_cores_) {
            core_fields(begin(Kind::core)(cpu), overall.cores.at(cpu), last);
        }
        begin(Kind::totals)(overall.start, overall.end, overall.elapsed, overall.table_full, ledger_.uptime_,
                            ledger_.exited_threads_, ledger_.finished_);
        end_part();
        return std::move(checkpoint_);
    }

private:
    Archive<false>& begin(Kind kind) {
        if (out_.size() >= part_bytes) {
            end_part();
        }
        if (out_.size() == 0) {
            PartHeader header = {format, log_.parts++, bookmark_};
            header_fields(out_, header);
        }
        return out_(kind);
    }

    void end_part() {
        (checkpoint_.replaces ? log_.whole_bytes : log_.later_bytes) += out_.size();
        checkpoint_.parts.emplace_back(out_.take()).shrink_to_fit();
    }

    void write_gains(CheckpointLog::Changes& changes) {
        std::erase_if(changes.gains, [&](const auto& entry) { return changes.slots.contains(entry.first); });
        const Quantities columns = quantities_in(ledger_.layout_);
        constexpr std::size_t most_in_record = 1024;
        std::size_t written = 0;
        std::uint32_t previous = 0;
        for (auto& [slot, gain] : changes.gains) {
            if (written % most_in_record == 0) {
                begin(Kind::gains)(std::min(changes.gains.size() - written, most_in_record));
                previous = 0;
            }
            ++written;
            const std::optional<Cpu> cpu =
                ledger_.threads_.at(ledger_.last_readings_.at(slot).thread).info.cpu;
            out_(slot - std::exchange(previous, slot), cpu ? raw(*cpu) + 1 : 0);
            toggle_charges(gain, columns);
            gain_fields(out_, gain);
        }
    }

    /// A record has the key, whether it has a value, and the value.
    template <class Key, class Table, class Write>
    void write_table(Kind kind, const std::unordered_map<Key, bool>& changed, const Table& table,
                     Write write_value) {
        if (checkpoint_.replaces) {
            for (const auto& [key, value] : table) {
                begin(kind)(key, true);
                write_value(value);
            }
        }
        for (const auto& [key, saved] : changed) {
            if (const auto entry = table.find(key); entry != table.end()) {
                begin(kind)(key, true);
                write_value(entry->second);
            } else if (saved) {
                begin(kind)(key, false);
            }
        }
    }

    void write_workloads() {
        Workloads& workloads = ledger_.workloads_;
        for (const auto& [where, saved] : workloads.take_changes(checkpoint_.replaces)) {
            const auto& [path, key] = where;
            const auto cgroup = workloads.cgroups().find(*path);
            const bool present = cgroup != workloads.cgroups().end() && cgroup->second.totals.contains(key);
            begin(Kind::workload)(path, key.owner, key.command, key.labels, present);
            if (present) {
                workload_fields(out_, cgroup->second, cgroup->second.totals.at(key));
            }
        }
    }

    Ledger& ledger_;
    CheckpointLog& log_;
    Bookmark bookmark_;
    Checkpoint checkpoint_;
    Archive<false> out_;
};

class Ledger::CheckpointReader {
public:
    explicit CheckpointReader(Ledger& ledger) : ledger_(ledger), columns_(quantities_in(ledger.layout_)) {}

    void read(std::string_view part) {
        Archive<true> in(ledger_.cgroups_, texts_, part);
        PartHeader header;
        header_fields(in, header);
        ledger_.epoch_ = header.bookmark.epoch;
        CheckpointLog& log = ledger_.log_.value();
        first_epoch_ = log.parts++ == 0 ? ledger_.epoch_ : first_epoch_;
        (ledger_.epoch_ == first_epoch_ ? log.whole_bytes : log.later_bytes) += part.size();
        for (Kind kind{}; in.size() != 0;) {
            in(kind);
            read_record(in, kind);
        }
    }

    /// Lets the ledger go on with the log that has been read.
    void finish() {
        TextNumbers& numbers = ledger_.log_.value().texts;
        for (const SharedText& text : texts_) {
            numbers.emplace(text, numbers.size() + 1);
        }
    }

private:
    void read_record(Archive<true>& in, Kind kind) {
        Interval& overall = ledger_.overall_;
        Cpu cpu{};
        switch (kind) {
            case Kind::totals:
                in(overall.start, overall.end, overall.elapsed, overall.table_full, ledger_.uptime_,
                   ledger_.exited_threads_, ledger_.finished_);
                break;
            case Kind::core:
                in(cpu);
                core_fields(in, overall.cores[cpu], ledger_.last_cores_[cpu]);
                break;
            case Kind::gains:
                read_gains(in);
                break;
            case Kind::slot:
                read_entry(in, ledger_.last_readings_,
                           [&](LastReading& last) { in(last.thread, last.sequence, last.counts); });
                break;
            case Kind::thread:
                read_entry(in, ledger_.threads_,
                           [&](LiveThread& thread) { in(thread.info, thread.sequence, thread.parts); });
                break;
            case Kind::process:
                read_entry(in, ledger_.processes_,
                           [&](ProcessTotals& process) { process_fields(in, process); });
                break;
            case Kind::workload:
                read_workload(in);
                break;
        }
    }

    void read_gains(Archive<true>& in) {
        std::size_t count = 0;
        in(count);
        for (std::uint32_t slot = 0; count != 0; --count) {
            std::uint32_t step = 0;
            std::uint32_t cpu = 0;
            Counts gain;
            gain.values.resize(ledger_.layout_.size());
            gain_fields(in(step, cpu), gain);
            toggle_charges(gain, columns_);

            LastReading& last = ledger_.last_readings_.at(slot += step);
            last.advance(gain);
            LiveThread& thread = ledger_.threads_.at(last.thread);
            thread.info.cpu = cpu != 0 ? std::optional(Cpu{cpu - 1}) : std::nullopt;
            book_to_owner(thread.parts, thread.info.owner, gain);
            ProcessTotals& process = ledger_.processes_.at(thread.info.process);
            process.leader.cpu = process.leader.key == last.thread ? thread.info.cpu : process.leader.cpu;
            book_to_owner(process.parts, thread.info.owner, gain);
        }
    }

    template <class Table, class Read>
    static void read_entry(Archive<true>& in, Table& table, Read read_value) {
        typename Table::key_type key{};
        bool present = false;
        in(key, present);
        table.erase(key);
        if (present) {
            read_value(table[key]);
        }
    }

    void read_workload(Archive<true>& in) {
        Workloads::Cgroup cgroup;
        Workloads::Key key;
        bool present = false;
        in(cgroup.path, key.owner, key.command, key.labels, present);
        ledger_.workloads_.forget(*cgroup.path, key);
        if (present) {
            workload_fields(in, cgroup, cgroup.totals[key]);
            ledger_.workloads_.restore(std::move(cgroup));
        }
    }

    Ledger& ledger_;
    Quantities columns_;
    std::vector<SharedText> texts_;
    std::uint64_t first_epoch_ = 0;
};

std::optional<Bookmark> Ledger::bookmark_of(const Checkpoint& checkpoint) {
    CgroupPaths paths;
    std::vector<SharedText> texts;
    std::optional<Bookmark> bookmark;
    std::uint64_t place = 0;
    for (const std::string& part : checkpoint.parts) {
        Archive<true> in(paths, texts, part);
        PartHeader header;
        header_fields(in, header);
        // A database that was begun anew has only the later parts.
        if (header.format != format || header.place != place++) {
            return std::nullopt;
        }
        bookmark = header.bookmark;
    }
    return bookmark;
}

Checkpoint Ledger::take_checkpoint(std::uint64_t state_id, bool whole, const CheckpointRoom& room) {
    const CheckpointLog& log = log_.value();
    const std::size_t entries = threads_.size() + processes_.size() + workloads_.size();
    const std::size_t state_bytes = std::max(log.whole_bytes, entries * entry_bytes);
    // At this length, writing the whole state again adds a quarter to the bytes that the changes took.
    const std::size_t longest =
        std::min(4 * state_bytes + part_bytes, (room.in_all - std::min(room.in_all, state_bytes)) / 2);
    // The store would drop a whole state that is too large, and the log with it.
    whole = whole || log.parts == 0 || (log.later_bytes > longest && state_bytes <= room.at_once);
    if (whole) {
        log_.emplace();
    }
    return CheckpointWriter(*this, {state_id, epoch_}, whole).write();
}

void Ledger::restore(const Checkpoint& checkpoint) {
    log_.emplace();
    CheckpointReader reader(*this);
    for (const std::string& part : checkpoint.parts) {
        reader.read(part);
    }
    reader.finish();
    workloads_.track_changes();
}

}  // namespace cpc
