#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "ledger/tasks.hpp"

namespace cpc {

/// The histogram's first bucket begins here, and each is twice as long as the last. These are part of the
/// database's format.
inline constexpr std::uint64_t shortest_counted_wait_ns = 1 << 16;
inline constexpr std::size_t wait_buckets = 19;

/// A workload that had a CPU while another waited for it.
struct Holder {
    Owner owner;
    CgroupPath cgroup;
    SharedText labels;
    std::string command;  ///< empty for a sum of several

    Detail detail() const { return command.empty() ? Detail::cgroup : Detail::command; }
    auto key() const {
        return std::tuple(owner, std::string_view(command), view_of(cgroup), view_of(labels));
    }
    bool operator<(const Holder& other) const { return key() < other.key(); }
};

struct Blame {
    Holder holder;
    Count ns = 0;
};

/// What is known of the causes of some wait-time. The rest of it is of unknown cause.
struct Waits {
    Count own_ns = 0;        ///< behind threads of the same process
    Count neighbour_ns = 0;  ///< behind other processes
    Count throttled_ns = 0;
    std::uint64_t longest_ns = 0;  ///< of those that `counts` has
    std::array<std::uint64_t, wait_buckets> counts{};
    /// The largest parts of `neighbour_ns`, in no order.
    std::vector<Blame> blames;

    Count explained_ns() const { return own_ns + neighbour_ns + throttled_ns; }
    /// A time that no more than one of each 100 `arrivals` on a CPU has had to wait longer than.
    std::uint64_t p99_ns(Count arrivals) const;

    /// Keeps the `most` largest blames, and sums the rest for half as many cgroups, so that a workload's many
    /// small commands stay its own. None has less than `least_ns`. The largest come first.
    void keep_largest(std::size_t most, Count least_ns = 0);
    void add_all_but_blames(const Waits& more);
    Waits& operator+=(const Waits& more);
};

/// Null for work of whose waits nothing is known, as is most.
using SharedWaits = std::shared_ptr<const Waits>;

/// A copy in which `change` has been called for each holder.
template <class Change>
SharedWaits with_holders(const SharedWaits& waits, Change change) {
    if (!waits || waits->blames.empty()) {
        return waits;
    }
    const auto copy = std::make_shared<Waits>(*waits);
    for (Blame& blame : copy->blames) {
        change(blame.holder);
    }
    return copy;
}

}  // namespace cpc
