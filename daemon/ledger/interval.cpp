#include "ledger/interval.hpp"

namespace cpc {

void Usage::add_sums(const Usage& more) {
    counts += more.counts;
    traced_ns += more.traced_ns;
    if (waits && more.waits) {
        Waits both = *waits;
        waits = std::make_shared<const Waits>(std::move(both += *more.waits));
    } else if (more.waits) {
        waits = more.waits;
    }
}

Counts CoreUsage::busy() const {
    Counts counts = total;
    for (std::size_t column = 0; column < counts.values.size(); ++column) {
        counts.values[column] -= idle[column];
    }
    return counts;
}

CoreUsage& CoreUsage::operator+=(const CoreUsage& later) {
    total += later.total;
    idle += later.idle;
    unattributed += later.unattributed;
    quality.resize(std::max(quality.size(), later.quality.size()));
    for (std::size_t column = 0; column < later.quality.size(); ++column) {
        quality[column] += later.quality[column];
    }
    return *this;
}

CoreUsage Interval::all_cores() const {
    CoreUsage all;
    for (const auto& [cpu, core] : cores) {
        all += core;
    }
    return all;
}

void Interval::add(const Usage& gain) {
    Usage& entry =
        usage[{gain.thread.key, gain.thread.owner, gain.thread.cgroup.get(), gain.thread.labels.get()}];
    entry.thread = gain.thread;
    entry.command = gain.command;
    entry.add_sums(gain);
}

Usage& Interval::add_apart(const Usage& entry) {
    // No thread's key has the top bit. These rise, so that the entries stay in order.
    std::uint64_t key = 1ULL << 63;
    if (!usage.empty()) {
        key = std::max(key, raw(std::get<ThreadKey>(usage.rbegin()->first)) + 1);
    }
    return usage.emplace_hint(usage.end(), UsageKey{ThreadKey{key}, {}, nullptr, nullptr}, entry)->second;
}

void Interval::add_cores(const Interval& later) {
    if (cores.empty()) {
        start = later.start;
    }
    end = later.end;
    elapsed += later.elapsed;
    table_full = table_full || later.table_full;
    for (const auto& [cpu, gain] : later.cores) {
        cores[cpu] += gain;
    }
}

void Interval::append(Interval&& later) {
    add_cores(later);
    checkpoint.append(std::move(later.checkpoint));
    // This moves the entries with new keys, and leaves the rest.
    usage.merge(later.usage);
    for (const auto& [key, gain] : later.usage) {
        if (std::get<ThreadKey>(key) == gain.thread.key) {
            add(gain);
        } else {
            add_apart(gain);
        }
    }
    exits_lost = exits_lost || later.exits_lost;
    std::move(later.exited_threads.begin(), later.exited_threads.end(), std::back_inserter(exited_threads));
    std::move(later.exited_processes.begin(), later.exited_processes.end(),
              std::back_inserter(exited_processes));
}

}  // namespace cpc
