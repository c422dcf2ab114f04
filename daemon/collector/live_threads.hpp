#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// What an open record holds at this moment.
struct LiveReading {
    std::uint32_t slot = 0;
    std::uint32_t sequence = 0;
    /// A snapshot of this epoch or a later one has the ends of the thread's earlier records.
    std::uint64_t opened_epoch = 0;
    ThreadKey thread{};
    ProcessKey process{};
    Tid tid{};  ///< in the daemon's pid namespace
    std::uint32_t local_namespace = 0;
    Owner owner;
    /// By the boot clock, if the thread has had a record since then.
    std::optional<Duration> born;
    /// The table has had no room for one of the thread's records.
    bool incomplete = false;
    /// Slices that the thread has run on CPUs that were not counting.
    std::uint32_t gaps = 0;
    /// What its entry in a page has for as long as the record is open and there are no more gaps.
    std::uint64_t part = 0;
    Readings counts{};
};

/// How one column is being counted, on all CPUs together.
struct Continuity {
    bool measured = false;  ///< now, and exactly
    std::uint64_t unmeasured_ns = 0;
    Duration steady_since{};  ///< by the boot clock: `unmeasured_ns` has not grown since
};

/// The pages of one process. Destroying it takes them back.
class ProcessPages {
public:
    struct Place {
        std::size_t page = 0;
        std::uint32_t entry = 0;
    };

    virtual ~ProcessPages() = default;

    /// Has the hook keep up an entry for the record, from the thread's next slice. Empty if that cannot be
    /// done just yet. Throws Error, with E2BIG at a limit.
    virtual std::optional<Place> map_thread(std::uint32_t slot) = 0;
    /// The page and the lifeline, the first time that it is called for that page.
    virtual std::vector<Descriptor> hand_over(std::size_t page) = 0;
};

/// Reads single threads between cuts.
class LiveThreads {
public:
    enum class Running { no, booked, uncounted };

    virtual ~LiveThreads() = default;

    /// Differs for each time that counting began from zero.
    virtual std::uint64_t counting_id() const = 0;
    /// Without a namespace, `tid` is in the daemon's.
    virtual std::optional<LiveReading> find(std::optional<std::uint32_t> pid_namespace, Tid tid) = 0;
    /// Charges the running slice, if there is one, by interrupting that one CPU.
    virtual Running catch_up(std::uint32_t slot) = 0;
    /// Empty if the record has been closed.
    virtual std::optional<LiveReading> read(std::uint32_t slot) const = 0;
    /// By column.
    virtual std::span<const Continuity> continuity() = 0;
    /// They count against the limit of `user`.
    virtual std::unique_ptr<ProcessPages> new_pages(Uid user) = 0;
};

}  // namespace cpc
