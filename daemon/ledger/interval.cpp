#include "ledger/interval.hpp"

namespace cpc {
namespace {

template <class Exit>
void move_to_end(std::vector<Exit>& from, std::vector<Exit>& to) {
    if (to.empty()) {
        to.swap(from);
    }
    std::move(from.begin(), from.end(), std::back_inserter(to));
}

}  // namespace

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
    return counts -= idle;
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

void Interval::add(Usage&& gain) {
    const UsageKey key = {gain.thread.key, gain.thread.owner, gain.thread.cgroup.get(),
                          gain.thread.labels.get()};
    // New threads mostly come in the order of their keys.
    const auto next = usage.empty() || usage.rbegin()->first < key ? usage.end() : usage.lower_bound(key);
    if (next == usage.end() || next->first != key) {
        usage.emplace_hint(next, key, std::move(gain));
        return;
    }
    Usage& entry = next->second;
    entry.add_sums(gain);
    entry.thread = std::move(gain.thread);
    entry.command = std::move(gain.command);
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
    if (usage.empty()) {
        usage.swap(later.usage);
    }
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
    move_to_end(later.exited_threads, exited_threads);
    move_to_end(later.exited_processes, exited_processes);
}

}  // namespace cpc
