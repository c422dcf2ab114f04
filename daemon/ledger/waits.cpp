#include "ledger/waits.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace cpc {

std::uint64_t Waits::p99_ns(Count arrivals) const {
    Count longer = 0;
    for (std::size_t bucket = wait_buckets; bucket-- > 0;) {
        longer += counts.at(bucket);
        if (longer > arrivals / 100) {
            return bucket + 1 == wait_buckets
                       ? longest_ns
                       : std::min(longest_ns, shortest_counted_wait_ns << (bucket + 1));
        }
    }
    return shortest_counted_wait_ns;
}

void Waits::keep_largest(std::size_t most, Count least_ns) {
    const auto sort = [](std::vector<Blame>& list) {
        std::ranges::stable_sort(list, std::greater(), &Blame::ns);
    };
    sort(blames);
    std::map<Holder, Count> by_cgroup;
    for (Blame& blame : std::exchange(blames, {})) {
        if (blames.size() < most && blame.ns >= least_ns && !blame.holder.command.empty()) {
            blames.push_back(std::move(blame));
        } else {
            blame.holder.command.clear();
            by_cgroup[blame.holder] += blame.ns;
        }
    }
    std::vector<Blame> sums;
    for (const auto& [holder, ns] : by_cgroup) {
        if (ns >= least_ns) {
            sums.push_back({holder, ns});
        }
    }
    sort(sums);
    sums.resize(std::min(sums.size(), most / 2));
    blames.insert(blames.end(), sums.begin(), sums.end());
    sort(blames);
}

void Waits::add_all_but_blames(const Waits& more) {
    own_ns += more.own_ns;
    neighbour_ns += more.neighbour_ns;
    throttled_ns += more.throttled_ns;
    longest_ns = std::max(longest_ns, more.longest_ns);
    std::ranges::transform(counts, more.counts, counts.begin(), std::plus());
}

Waits& Waits::operator+=(const Waits& more) {
    constexpr std::size_t most_blames = 64;
    add_all_but_blames(more);
    for (const Blame& blame : more.blames) {
        const auto same = std::ranges::find_if(
            blames, [key = blame.holder.key()](const Blame& known) { return known.holder.key() == key; });
        if (same != blames.end()) {
            same->ns += blame.ns;
        } else {
            blames.push_back(blame);
        }
    }
    if (blames.size() > most_blames) {
        keep_largest(most_blames / 2);
    }
    return *this;
}

}  // namespace cpc
