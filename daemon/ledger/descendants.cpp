#include "ledger/descendants.hpp"

#include <unordered_map>
#include <utility>

namespace cpc {

Descendants::Descendants(ProcessKey root, Selection selection, std::size_t most_rows)
    : root_(root), selection_(std::move(selection)), most_rows_(most_rows), members_{root} {}

void Descendants::follow(const Advance& advance) {
    const Interval& interval = advance.interval;
    overall_.add_cores(interval);
    admit(advance.born);
    for (const auto& [key, gain] : interval.usage) {
        if (gain.detail >= Detail::process && contains(gain.thread.process) &&
            selection_.may_see(gain.thread.owner)) {
            add_work(gain);
        }
    }
    for (const ThreadTotals& totals : interval.exited_threads) {
        if (!contains(totals.thread.process)) {
            continue;
        }
        if (!selection_.may_see(totals.thread.owner)) {
            withheld_ = true;
        } else if (exited_.size() < most_rows_) {
            exited_.push_back(totals);
        } else {
            overflow_ = overflow_.value_or(Counts{}) += selection_.visible(totals.parts);
        }
    }
    // A dead member is kept for one more snapshot, in which its last child may first show.
    for (const ProcessKey process : std::exchange(departed_, {})) {
        members_.erase(process);
    }
    for (const ProcessTotals& process : interval.exited_processes) {
        if (contains(process.leader.process)) {
            departed_.push_back(process.leader.process);
        }
    }
}

void Descendants::add_work(const Usage& gain) {
    constexpr std::size_t most_workloads = 256;
    const Holder key = {.owner = gain.thread.owner, .cgroup = gain.thread.cgroup, .command = gain.command};
    const bool fits = workloads_.size() < most_workloads || workloads_.contains(key);
    const auto [entry, fresh] = workloads_.try_emplace(fits ? key : Holder(), gain);
    if (Usage& sum = entry->second; !fresh) {
        sum.add_sums(gain);
        sum.detail = sum.thread.process != gain.thread.process ? Detail::command : sum.detail;
    }
}

void Descendants::admit(const std::vector<ProcessBirth>& born) {
    // CPUs are cut one after another, so a child may show one snapshot before its parent. The unplaced births
    // of the last snapshot therefore get a second look.
    std::unordered_multimap<ProcessKey, ProcessKey> children;
    for (const ProcessBirth& birth : std::exchange(unplaced_, {})) {
        children.emplace(birth.parent, birth.process);
    }
    for (const ProcessBirth& birth : born) {
        children.emplace(birth.parent, birth.process);
        unplaced_.push_back(birth);
    }
    std::vector<ProcessKey> parents;
    for (const auto& [parent, child] : children) {
        if (members_.contains(parent) && members_.insert(child).second) {
            parents.push_back(child);
        }
    }
    while (!parents.empty()) {
        const auto [first, last] = children.equal_range(parents.back());
        parents.pop_back();
        for (auto child = first; child != last; ++child) {
            if (members_.insert(child->second).second) {
                parents.push_back(child->second);
            }
        }
    }
    std::erase_if(unplaced_, [&](const ProcessBirth& birth) { return members_.contains(birth.process); });
}

}  // namespace cpc
