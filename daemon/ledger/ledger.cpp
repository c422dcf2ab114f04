#include "ledger/ledger.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace cpc {

Ledger::Ledger(Layout layout, WallTime origin, Duration origin_uptime)
    : layout_(std::move(layout)), uptime_(origin_uptime) {
    overall_.start = overall_.end = origin;
}

Advance Ledger::advance(const Snapshot& snapshot) {
    Advance advance;
    Interval& interval = advance.interval;
    interval.start = overall_.end;
    interval.end = snapshot.time;
    interval.elapsed = snapshot.uptime - std::exchange(uptime_, snapshot.uptime);
    marks_ = {};
    for (const CoreReading& reading : snapshot.cores) {
        book_core(reading, interval);
    }
    epoch_ = snapshot.epoch;
    const std::vector<ThreadKey> vanished =
        snapshot.released ? book_vanished(snapshot, interval) : std::vector<ThreadKey>{};
    interval.table_full = !snapshot.overflow.empty();
    overall_.add_cores(interval);
    workloads_.set_time(snapshot);

    book_threads(snapshot, advance);
    for (const ThreadKey key : vanished) {
        retire(key, interval);
    }
    for (const ThreadReading& reading : snapshot.overflow) {
        book_overflow(reading, interval);
    }
    forget_the_dead(snapshot);
    return advance;
}

void Ledger::forget_the_dead(const Snapshot& snapshot) {
    for (const RemovedCgroup& removed : snapshot.removed_cgroups) {
        workloads_.remove(removed);
    }
    if (snapshot.removals_missed) {
        workloads_.removals_missed();
    }
    if (!workloads_.sweep_due()) {
        return;
    }
    Workloads::InUse in_use = {.processes = processes_.size()};
    for (const auto& [key, thread] : threads_) {
        in_use.cgroups.insert(thread.info.cgroup.get());
    }
    for (const auto& [key, process] : processes_) {
        in_use.commands.insert({process.leader.owner, process.leader.name});
    }
    workloads_.sweep(in_use);
    labels_.drop_cache();
    cgroups_.drop_unused();
}

LabelUpdate Ledger::set_labels(const LabelsBySubject& values) {
    std::unordered_set<CgroupPath> live;
    for (const auto& [key, thread] : threads_) {
        live.insert(thread.info.cgroup);
    }
    LabelUpdate update = labels_.set(values, {live.begin(), live.end()}, overall_.end, uptime_);
    if (!update.late.empty()) {
        workloads_.relabel(update.late);
    }
    return update;
}

/// When the table runs short, records are released before their counts are on disk. After a crash only their
/// sum is left, which this books as unattributed. Returns the threads that are gone.
std::vector<ThreadKey> Ledger::book_vanished(const Snapshot& snapshot, Interval& interval) {
    std::unordered_map<std::uint32_t, LastReading> vanished = last_readings_;
    std::unordered_set<ThreadKey> present;
    for (const ThreadReading& reading : snapshot.threads) {
        present.insert(reading.thread.key);
        const auto last = vanished.find(reading.slot);
        if (last != vanished.end() && last->second.thread == reading.thread.key &&
            last->second.sequence == reading.sequence) {
            vanished.erase(last);
        }
    }
    std::vector<ThreadKey> gone;
    for (const auto& [slot, last] : vanished) {
        ThreadInfo& thread = threads_.at(last.thread).info;
        note_change(slot, thread);
        finish_reading(slot);
        if (!present.contains(last.thread)) {
            thread.ended = snapshot.time;
            gone.push_back(last.thread);
        }
    }
    if (!interval.cores.empty()) {
        interval.cores.begin()->second.unattributed +=
            difference(*snapshot.released, std::exchange(finished_, *snapshot.released));
    }
    return gone;
}

std::optional<std::vector<OwnedCounts>> Ledger::before_reading(std::uint32_t slot, ThreadKey thread,
                                                               std::uint32_t sequence) const {
    const auto last = last_readings_.find(slot);
    if (last == last_readings_.end() || last->second.thread != thread || last->second.sequence != sequence ||
        threads_.at(thread).sequence != sequence) {
        return std::nullopt;
    }
    const LiveThread& live = threads_.at(thread);
    std::vector<OwnedCounts> parts = live.parts;
    for (OwnedCounts& part : parts) {
        if (part.owner == live.info.owner) {
            part.counts -= {.values = last->second.counts};
        }
    }
    return parts;
}

Readings Ledger::LastReading::readings() const {
    Readings all{};
    for (std::size_t column = 0; column < counts.size(); ++column) {
        all.at(column) = static_cast<std::uint64_t>(counts[column]);
    }
    return all;
}

void Ledger::LastReading::advance(const Counts& gain) {
    counts.resize(gain.values.size());
    for (std::size_t column = 0; column < counts.size(); ++column) {
        counts.set(column, static_cast<std::uint64_t>(counts[column] + gain[column]));
    }
}

void Ledger::add_finished(const Readings& counts) {
    std::transform(finished_.begin(), finished_.end(), counts.begin(), finished_.begin(), std::plus());
}

void Ledger::finish_reading(std::uint32_t slot) {
    add_finished(last_readings_.extract(slot).mapped().readings());
}

ThreadInfo Ledger::interned(const ThreadInfo& thread) {
    ThreadInfo copy = thread;
    if (!cgroups_.has(copy.cgroup)) {
        copy.cgroup = cgroups_.intern(copy.cgroup);
    }
    return copy;
}

ThreadInfo Ledger::as_booked(const ThreadInfo& thread, const ProcessTotals* process) {
    ThreadInfo booked = interned(thread);
    booked.labels = labels_.of(booked.cgroup);
    booked.parent_info = process != nullptr ? process->parent : nullptr;
    return booked;
}

SharedWaits Ledger::as_booked(const SharedWaits& waits) {
    return with_holders(waits, [&](Holder& holder) {
        holder.cgroup = cgroups_.intern(holder.cgroup);
        holder.labels = labels_.of(holder.cgroup);
    });
}

Counts Ledger::difference(const Readings& now, const Readings& before) const {
    Counts gain;
    gain.values.resize(layout_.size());
    for (std::size_t column = 0; column < layout_.size(); ++column) {
        gain.values.set(column, now.at(column) - before.at(column));
    }
    return gain;
}

}  // namespace cpc
