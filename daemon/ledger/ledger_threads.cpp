// Books what each thread gained to the thread, its process and the interval, and ends those that have exited.
#include <algorithm>
#include <utility>

#include "ledger/ledger.hpp"
#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

/// The start is left out, because it is worked out anew from each snapshot's clocks.
bool same_but_for_cpu(const ThreadInfo& one, const ThreadInfo& other) {
    const auto fields = [](const ThreadInfo& thread) {
        return std::tie(thread.key, thread.process, thread.parent, thread.tid, thread.pid, thread.local,
                        thread.leader, thread.name, thread.owner, thread.cgroup, thread.threaded_cgroup,
                        thread.ended);
    };
    return fields(one) == fields(other);
}

void book_apart(std::vector<CgroupCounts>& sums, CgroupPath cgroup, const OwnedCounts& part) {
    // One process could otherwise make this list as long as it likes, by moving through new cgroups.
    constexpr std::size_t most_sums = 16;
    static const CgroupPath other = std::make_shared<const std::string>(folded_leaf);
    const auto find = [&] {
        return std::ranges::find_if(
            sums, [&](const CgroupCounts& sum) { return *sum.cgroup == *cgroup && sum.owner == part.owner; });
    };
    if (sums.size() >= most_sums && find() == sums.end()) {
        cgroup = other;
    }
    if (const auto sum = find(); sum != sums.end()) {
        sum->counts += part.counts;
    } else {
        sums.push_back({cgroup, part.owner, part.counts});
    }
}

/// After an exec from a non-leading thread a process has had two leaders. The one that ends later names it.
std::pair<bool, WallTime> leader_rank(const ThreadInfo& thread) {
    return {thread.leader, thread.ended.value_or(WallTime::max())};
}

/// Marks those raw columns, and their charges, as partial.
void mark_partial(std::uint64_t columns, const Layout& layout, Marks& marks) {
    for (const QuantityColumns& quantity : quantities_in(layout)) {
        if ((columns >> quantity.raw & 1) != 0) {
            marks.missed |= 1ULL << quantity.raw | 1ULL << quantity.charged;
        }
    }
}

}  // namespace

/// In three passes, because readings come in any order: a thread's gain needs its process's name, and a
/// process ends only when no thread of it is left, new ones included.
void Ledger::book_threads(const Snapshot& snapshot, Advance& advance) {
    std::vector<const ThreadReading*> tracked;
    // Most exits are of threads whose one reading has their whole life. Those never enter the tables.
    std::vector<const ThreadReading*> brief;
    for (const ThreadReading& reading : snapshot.threads) {
        if (reading.sequence == 0 && reading.final && reading.thread.ended) {
            brief.push_back(&reading);
        } else {
            update_identity(*tracked.emplace_back(&reading), advance);
        }
    }
    std::erase_if(brief, [&](const ThreadReading* reading) {
        if (threads_.contains(reading->thread.key)) {
            update_identity(*tracked.emplace_back(reading), advance);
            return true;
        }
        note_change(reading->thread.process);
        update_process(reading->thread, true, advance);
        return false;
    });
    for (const ProcessBirth& birth : advance.born) {
        note_parent(birth);
    }
    Interval& interval = advance.interval;
    for (const ThreadReading* reading : tracked) {
        book_thread(*reading, !snapshot.released, interval);
    }
    interval.exited_threads.reserve(
        brief.size() + static_cast<std::size_t>(std::ranges::count_if(tracked, &ThreadReading::final)));
    for (const ThreadReading* reading : brief) {
        book_whole_life(*reading, !snapshot.released, interval);
    }
    for (const ThreadReading* reading : tracked) {
        if (reading->thread.ended) {
            retire(reading->thread.key, interval);
        }
    }
}

void Ledger::note_change(std::uint32_t slot, const ThreadInfo& thread) {
    if (logs_changes()) {
        log_->changes.slots.try_emplace(slot, last_readings_.contains(slot));
        log_->changes.threads.try_emplace(thread.key, threads_.contains(thread.key));
        note_change(thread.process);
    }
}

void Ledger::note_change(ProcessKey process) {
    if (logs_changes()) {
        log_->changes.processes.try_emplace(process, processes_.contains(process));
    }
}

/// Call it before the gain is booked. A logged gain has no marks, so new ones count as a change.
void Ledger::note_gain(const ThreadReading& reading, const Counts& gain, bool first_seen) {
    if (!logs_changes() || log_->changes.slots.contains(reading.slot)) {
        return;
    }
    const std::vector<OwnedCounts>& parts = threads_.at(reading.thread.key).parts;
    const auto part = std::ranges::find(parts, reading.thread.owner, &OwnedCounts::owner);
    if (first_seen || part == parts.end() ||
        (Marks(part->counts.marks) |= gain.marks) != part->counts.marks) {
        note_change(reading.slot, reading.thread);
    } else {
        log_->changes.gains[reading.slot] += gain;
    }
}

void Ledger::note_parent(const ProcessBirth& birth) {
    if (const auto parent = processes_.find(birth.parent); parent != processes_.end()) {
        const ThreadInfo& leader = parent->second.leader;
        processes_.at(birth.process).parent = std::make_shared<const ParentInfo>(
            ParentInfo{leader.pid, leader.local, leader.name, leader.owner});
    }
}

void Ledger::update_identity(const ThreadReading& reading, Advance& advance) {
    const ThreadInfo info = interned(reading.thread);
    if (logs_changes()) {
        const auto known = threads_.find(info.key);
        if (reading.final || known == threads_.end() || known->second.sequence != reading.sequence ||
            !same_but_for_cpu(known->second.info, info) ||
            (info.leader && processes_.at(info.process).leader.key != info.key)) {
            note_change(reading.slot, info);
        }
    }
    const auto [entry, born] = threads_.try_emplace(info.key);
    LiveThread& thread = entry->second;
    if (reading.sequence < thread.sequence) {
        return;
    }
    thread.info = info;
    thread.sequence = reading.sequence;
    update_process(info, born, advance);
}

void Ledger::update_process(const ThreadInfo& info, bool born, Advance& advance) {
    ProcessTotals& process = processes_[info.process];
    if (process.threads == 0 || info.key == process.leader.key ||
        (info.leader && leader_rank(info) >= leader_rank(process.leader))) {
        process.leader = interned(info);
    }
    if (born) {
        if (process.threads == 0) {
            advance.born.push_back({info.process, info.parent});
        }
        ++process.threads;
        ++process.live_threads;
    }
}

void Ledger::book_thread(const ThreadReading& reading, bool traced, Interval& interval) {
    const ThreadInfo& info = reading.thread;
    const auto [last, first_seen] = last_readings_.try_emplace(reading.slot);
    Counts gain = difference(reading.counts, last->second.readings());
    last->second.thread = info.key;
    last->second.sequence = reading.sequence;
    last->second.advance(gain);
    if (reading.final) {
        finish_reading(reading.slot);
    }
    if (gain.zero() && !first_seen) {
        return;
    }
    gain.marks = marks_for(reading, gain, interval);
    note_gain(reading, gain, first_seen);
    if (gain.zero()) {
        // Most of a host's threads may never wake.
        gain.values = CountList();
    }
    ProcessTotals& process = processes_.at(info.process);
    book_to_owner(threads_.at(info.key).parts, info.owner, gain);
    book_gain(reading, as_booked(info, &process), std::move(gain), traced, process, interval);
}

void Ledger::book_whole_life(const ThreadReading& reading, bool traced, Interval& interval) {
    add_finished(reading.counts);
    Counts gain = difference(reading.counts, {});
    gain.marks = marks_for(reading, gain, interval);
    ProcessTotals& process = processes_.at(reading.thread.process);
    ThreadInfo booked = as_booked(reading.thread, &process);
    ThreadTotals& exit = interval.exited_threads.emplace_back();
    exit.thread = booked;
    exit.parts.push_back({reading.thread.owner, gain});
    book_gain(reading, std::move(booked), std::move(gain), traced, process, interval);
    book_exit(process, interval);
}

/// A thread that stayed on one CPU gets that CPU's marks. Any other gets the marks of all CPUs.
Marks Ledger::marks_for(const ThreadReading& reading, const Counts& gain, const Interval& interval) const {
    const std::optional<Cpu>& cpu = reading.thread.cpu;
    const auto core = cpu && gain[migrations_column] == 0 && !gain.zero() ? interval.cores.find(*cpu)
                                                                          : interval.cores.end();
    Marks marks = core != interval.cores.end() ? core->second.total.marks : marks_;
    if (reading.partial != 0) {
        mark_partial(reading.partial, layout_, marks);
    }
    return marks;
}

void Ledger::book_gain(const ThreadReading& reading, ThreadInfo&& booked, Counts&& gain, bool traced,
                       ProcessTotals& process, Interval& interval) {
    book_to_owner(process.parts, booked.owner, gain);
    if (gain.zero()) {
        return;
    }
    const Count traced_ns = traced ? gain[wait_column] : 0;
    Usage usage = {.thread = std::move(booked),
                   .command = reading.thread.leader ? reading.thread.name : process.leader.name,
                   .counts = std::move(gain),
                   .waits = as_booked(reading.waits),
                   .traced_ns = traced_ns};
    workloads_.add(usage, reading.cgroup_id);
    interval.add(std::move(usage));
}

void Ledger::book_overflow(const ThreadReading& reading, Interval& interval) {
    add_finished(reading.counts);
    Usage usage = {
        .thread = as_booked({.owner = reading.thread.owner, .cgroup = reading.thread.cgroup}, nullptr),
        .counts = difference(reading.counts, {}),
        .detail = Detail::cgroup};
    usage.counts.marks = marks_;
    // These are gains of the kernel's sums for a thread, and only a record can remember where those stood.
    usage.counts.marks.missed |= 1ULL << wait_column | 1ULL << system_column;
    workloads_.add(usage, reading.cgroup_id);
    interval.add_apart(usage);
}

void Ledger::retire(ThreadKey key, Interval& interval) {
    auto node = threads_.extract(key);
    if (node.empty()) {
        return;
    }
    LiveThread& thread = node.mapped();
    ProcessTotals& process = processes_.at(thread.info.process);
    interval.exited_threads.push_back(
        {.thread = as_booked(thread.info, &process), .parts = std::move(thread.parts)});
    book_exit(process, interval);
}

void Ledger::book_exit(ProcessTotals& process, Interval& interval) {
    ThreadTotals& exit = interval.exited_threads.back();
    exit.command = process.leader.name;
    ++exited_threads_;
    if (is_apart(exit.thread, process.leader)) {
        for (const OwnedCounts& part : exit.parts) {
            book_apart(process.exited_apart, exit.thread.cgroup, part);
        }
    }
    process.latest_exit = std::max(process.latest_exit, exit.thread.ended);
    if (--process.live_threads == 0) {
        process.leader.ended = std::max(process.leader.ended, process.latest_exit);
        process.leader = as_booked(process.leader, &process);
        interval.exited_processes.push_back(std::move(process));
        processes_.erase(exit.thread.process);
    }
}

}  // namespace cpc
