#include "collector/thread_table.hpp"

#include <atomic>
#include <cstring>
#include <unordered_set>

namespace cpc {
namespace {

ThreadInfo info_of(const cpc_record& record, WallTime boot) {
    const cpc_identity& identity = record.identity;
    const char* name = reinterpret_cast<const char*>(record.name);
    return {
        .key = ThreadKey{identity.thread},
        .process = ProcessKey{identity.process},
        .parent = ProcessKey{identity.parent},
        .tid = static_cast<Tid>(identity.tid),
        .pid = static_cast<Pid>(identity.pid),
        .local = {identity.local_namespace, static_cast<Tid>(identity.local_tid),
                  static_cast<Pid>(identity.local_pid)},
        .leader = identity.leader != 0,
        .name = {name, strnlen(name, sizeof(record.name) - 1)},
        .owner = {Uid{record.charge_key.uid}, record.charge_key.restricted != 0},
        .cpu = record.cpu == CPC_NO_CPU ? std::nullopt : std::optional(Cpu{record.cpu}),
        .started = boot + Duration(identity.started_boot_ns),
    };
}

}  // namespace

std::vector<ThreadReading> ThreadTable::read(std::uint64_t epoch, WallTime boot) {
    std::vector<ThreadReading> readings;
    const std::span<cpc_changed> changed = hook_.changed();
    for (std::uint32_t slot = 0; slot < changed.size(); ++slot) {
        std::atomic_ref flag(changed[slot].in_set[epoch & 1]);
        // The exchange orders the clearing before the reading of the record.
        if (flag.load(std::memory_order_relaxed) == 0 || flag.exchange(0) == 0 || finished_[slot]) {
            continue;
        }
        // A record from the next epoch may be half written, unless its thread has since run on a CPU
        // that was still in this one.
        const std::uint64_t opened = hook_.record(slot).opened_epoch;
        if (opened != 0 && (opened <= epoch || hook_.set(slot, epoch)[0] == epoch)) {
            readings.push_back(read_slot(slot, epoch, boot));
        }
    }
    if (cgroups_.crowded()) {
        sweep_cgroups();
    }
    return readings;
}

ThreadReading ThreadTable::read_slot(std::uint32_t slot, std::uint64_t epoch, WallTime boot) {
    const cpc_record record = hook_.record(slot);
    ThreadReading reading{.slot = slot,
                          .sequence = record.sequence,
                          .final = record.closed_epoch != 0 && record.closed_epoch <= epoch,
                          .thread = info_of(record, boot)};
    reading.thread.cgroup = cgroups_.path_of(record.charge_key.cgroup);

    const Remembered& remembered = remember(slot, epoch);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        reading.counts.at(columns_[column]) = remembered.sets[2 * column] + remembered.sets[2 * column + 1];
    }
    if (reading.final) {
        if (record.ended_boot_ns != 0) {
            reading.thread.ended = boot + Duration(record.ended_boot_ns);
        }
        open_.erase(slot);
        finished_[slot] = true;
    }
    return reading;
}

ThreadTable::Remembered& ThreadTable::remember(std::uint32_t slot, std::uint64_t epoch) {
    Remembered& remembered = open_[slot];
    remembered.cgroup = hook_.record(slot).charge_key.cgroup;
    remembered.sets.resize(2 * columns_.size());
    const auto totals = hook_.set(slot, epoch).subspan(1);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        remembered.sets[2 * column + (epoch & 1)] = totals[column];
    }
    return remembered;
}

void ThreadTable::resume(std::uint64_t booked_epoch, std::uint64_t epoch) {
    for (std::uint32_t slot = 0; slot < hook_.changed().size(); ++slot) {
        const cpc_record& record = hook_.record(slot);
        if (const std::uint64_t closed = record.closed_epoch; closed != 0 && closed <= booked_epoch) {
            hook_.release(slot);
        } else if (record.opened_epoch != 0) {
            remember(slot, epoch - 1);
            hook_.changed()[slot] = {{1, 1}};
        }
    }
}

void ThreadTable::release(std::uint32_t slot) {
    finished_[slot] = false;
    hook_.release(slot);
}

Readings ThreadTable::released() const {
    Readings sum{};
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        sum.at(columns_[column]) = hook_.control().released[column];
    }
    return sum;
}

void ThreadTable::sweep_cgroups() {
    std::unordered_set<std::uint64_t> in_use;
    for (const auto& [slot, remembered] : open_) {
        in_use.insert(remembered.cgroup);
    }
    // After a crash, records that were not yet released are read again. Their names may take up to half of
    // the map, so that new cgroups still find room.
    const std::size_t most = hook_.cgroup_capacity() / 2;
    for (std::uint32_t slot = 0; slot < finished_.size() && in_use.size() < most; ++slot) {
        if (finished_[slot]) {
            in_use.insert(hook_.record(slot).charge_key.cgroup);
        }
    }
    cgroups_.keep_only(in_use);
}

}  // namespace cpc
