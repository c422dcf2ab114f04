#include "ledger/ledger.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

void book_to_owner(std::vector<OwnedCounts>& parts, const Owner& owner, const Counts& gain) {
    const auto part = std::ranges::find(parts, owner, &OwnedCounts::owner);
    if (part == parts.end()) {
        parts.push_back({owner, gain});
    } else {
        part->counts += gain;
    }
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

Quality quality_of(Count span_ns, Count estimated_ns, Count missed_ns,
                   const NotCountingReason& not_counting) {
    // perf's clock and the hook's drift apart a little, so the parts may be longer than the whole.
    missed_ns = std::min(missed_ns, span_ns);
    Quality quality;
    quality.estimated_ns = std::min(estimated_ns, span_ns - missed_ns);
    quality.measured_ns = span_ns - missed_ns - quality.estimated_ns;
    (not_counting.paused ? quality.paused_ns : quality.unavailable_ns) = missed_ns;
    if (quality.measured_ns != span_ns || span_ns == 0) {
        quality.reason = not_counting.reason;
    }
    return quality;
}

Marks marks_of(const std::vector<Quality>& qualities) {
    Marks marks;
    for (std::size_t column = 0; column < qualities.size(); ++column) {
        const Quality& quality = qualities[column];
        const std::uint32_t bit = 1U << column;
        const bool counted = quality.measured_ns + quality.estimated_ns != 0;
        marks.counted |= counted ? bit : 0;
        const bool estimate = column < builtin_columns && quantities.at(column).estimated;
        marks.scaled |= quality.estimated_ns != 0 || (counted && estimate) ? bit : 0;
        const bool missed = quality.paused_ns + quality.unavailable_ns != 0;
        marks.missed |= missed || (!counted && !quality.reason.empty()) ? bit : 0;
    }
    return marks;
}

void leave_out_guests(Count guest_ns, Quality& quality) {
    guest_ns = std::min(guest_ns, quality.measured_ns);
    if (guest_ns != 0) {
        quality.measured_ns -= guest_ns;
        quality.unavailable_ns += guest_ns;
        quality.reason = guests_reason;
    }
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

    // In three passes, because readings come in any order: a thread's gain needs its process's name, and
    // a process ends only when no thread of it is left, new ones included.
    for (const ThreadReading& reading : snapshot.threads) {
        update_identity(reading, advance);
    }
    for (const ProcessBirth& birth : advance.born) {
        note_parent(birth);
    }
    for (const ThreadReading& reading : snapshot.threads) {
        book_thread(reading, !snapshot.released, interval);
    }
    for (const ThreadReading& reading : snapshot.threads) {
        if (reading.thread.ended) {
            retire(reading.thread.key, interval);
        }
    }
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
        for (std::size_t column = 0; part.owner == live.info.owner && column < part.counts.values.size();
             ++column) {
            part.counts.values[column] -= last->second.counts.at(column);
        }
    }
    return parts;
}

void Ledger::note_change(std::uint32_t slot, const ThreadInfo& thread) {
    if (changes_) {
        changes_->slots.try_emplace(slot, last_readings_.contains(slot));
        changes_->threads.try_emplace(thread.key, threads_.contains(thread.key));
        changes_->processes.try_emplace(thread.process, processes_.contains(thread.process));
    }
}

void Ledger::finish_reading(std::uint32_t slot) {
    const auto last = last_readings_.extract(slot);
    std::transform(finished_.begin(), finished_.end(), last.mapped().counts.begin(), finished_.begin(),
                   std::plus());
}

ThreadInfo Ledger::interned(ThreadInfo thread) {
    thread.cgroup = cgroups_.intern(thread.cgroup);
    return thread;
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

void Ledger::note_parent(const ProcessBirth& birth) {
    if (const auto parent = processes_.find(birth.parent); parent != processes_.end()) {
        const ThreadInfo& leader = parent->second.leader;
        processes_.at(birth.process).parent = std::make_shared<const ParentInfo>(
            ParentInfo{leader.pid, leader.local, leader.name, leader.owner});
    }
}

Counts Ledger::difference(const Readings& now, const Readings& before) const {
    Counts gain;
    gain.values.resize(layout_.size());
    for (std::size_t column = 0; column < layout_.size(); ++column) {
        gain.values[column] = now.at(column) - before.at(column);
    }
    return gain;
}

void Ledger::book_core(const CoreReading& reading, Interval& interval) {
    CoreReading& last = last_cores_[reading.cpu];
    CoreUsage& gain = interval.cores[reading.cpu];
    gain.total = difference(reading.total, last.total);
    gain.idle = difference(reading.idle, last.idle);
    gain.unattributed = difference(reading.unattributed, last.unattributed);
    const Counts estimated_ns = difference(reading.estimated_ns, last.estimated_ns);
    const Counts missed_ns = difference(reading.missed_ns, last.missed_ns);
    for (std::size_t column = 0; column < layout_.size(); ++column) {
        gain.quality.push_back(quality_of(gain.total[cpu_time_column], estimated_ns[column],
                                          missed_ns[column], reading.not_counting.at(column)));
    }
    gain.total.marks = gain.idle.marks = gain.unattributed.marks = marks_of(gain.quality);
    marks_ |= gain.total.marks;
    // After the marks, which every thread of the CPU gets.
    for (std::size_t column = 0; column < layout_.size(); ++column) {
        leave_out_guests(reading.guest_ns.at(column) - last.guest_ns.at(column), gain.quality[column]);
    }
    last = reading;
}

void Ledger::update_identity(const ThreadReading& reading, Advance& advance) {
    const ThreadInfo info = interned(reading.thread);
    note_change(reading.slot, info);
    const auto [entry, born] = threads_.try_emplace(info.key);
    LiveThread& thread = entry->second;
    if (reading.sequence < thread.sequence) {
        return;
    }
    thread.info = info;
    thread.sequence = reading.sequence;

    ProcessTotals& process = processes_[info.process];
    if (process.threads == 0 || info.key == process.leader.key ||
        (info.leader && leader_rank(info) >= leader_rank(process.leader))) {
        process.leader = info;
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
    Counts gain = difference(reading.counts, last->second.counts);
    last->second = {info.key, reading.sequence, reading.counts};
    if (reading.final) {
        finish_reading(reading.slot);
    }
    if (gain.zero() && !first_seen) {
        return;
    }
    // A thread that stayed on one CPU gets that CPU's marks. Any other gets the marks of all CPUs.
    const auto core = info.cpu && gain[migrations_column] == 0 && !gain.zero()
                          ? interval.cores.find(*info.cpu)
                          : interval.cores.end();
    gain.marks = core != interval.cores.end() ? core->second.total.marks : marks_;
    if (reading.partial != 0) {
        mark_partial(reading.partial, layout_, gain.marks);
    }

    ProcessTotals& process = processes_.at(info.process);
    book_to_owner(threads_.at(info.key).parts, info.owner, gain);
    book_to_owner(process.parts, info.owner, gain);
    if (!gain.zero()) {
        const Count traced_ns = traced ? gain[wait_column] : 0;
        const Usage usage = {.thread = as_booked(info, &process),
                             .command = info.leader ? info.name : process.leader.name,
                             .counts = std::move(gain),
                             .waits = as_booked(reading.waits),
                             .traced_ns = traced_ns};
        workloads_.add(usage, reading.cgroup_id);
        interval.add(usage);
    }
}

void Ledger::book_overflow(const ThreadReading& reading, Interval& interval) {
    std::transform(finished_.begin(), finished_.end(), reading.counts.begin(), finished_.begin(),
                   std::plus());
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
    const auto entry = processes_.find(thread.info.process);
    ProcessTotals& process = entry->second;
    ++exited_threads_;
    if (is_apart(thread.info, process.leader)) {
        for (const OwnedCounts& part : thread.parts) {
            book_apart(process.exited_apart, thread.info.cgroup, part);
        }
    }
    interval.exited_threads.push_back(
        {as_booked(thread.info, &process), process.leader.name, std::move(thread.parts)});
    if (--process.live_threads == 0) {
        process.leader.ended = std::max(process.leader.ended, thread.info.ended);
        process.leader = as_booked(process.leader, &process);
        interval.exited_processes.push_back(std::move(process));
        processes_.erase(entry);
    }
}

}  // namespace cpc
