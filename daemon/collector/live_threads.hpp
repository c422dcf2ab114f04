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
    /// Snapshots from this epoch on include the final readings of the thread's earlier records.
    std::uint64_t opened_epoch = 0;
    ThreadKey thread{};
    ProcessKey process{};
    Tid tid{};  ///< in the daemon's pid namespace
    std::uint32_t local_namespace = 0;
    Owner owner;
    /// The thread's start by the boot clock. Empty unless it has had a record since its fork.
    std::optional<Duration> born;
    /// The table has had no room for one of the thread's records.
    bool incomplete = false;
    /// Slices that the thread has run on CPUs that were not counting.
    std::uint32_t gaps = 0;
    /// The `part` in the thread's page entry, until the record closes or `gaps` grows.
    std::uint64_t part = 0;
    Readings counts{};
};

/// How one column is being counted, on all CPUs together.
struct Continuity {
    bool measured = false;  ///< counting now, without scaling
    std::uint64_t unmeasured_ns = 0;
    Duration steady_since{};  ///< by the boot clock: `unmeasured_ns` has not grown since
};

/// The thread pages of one process. The destructor ends them.
class ProcessPages {
public:
    struct Place {
        std::size_t page = 0;
        std::uint32_t entry = 0;
    };

    virtual ~ProcessPages() = default;

    /// Has the hook update a page entry for the record, from the thread's next slice on. Empty if the caller
    /// should try again shortly. Throws Error, with E2BIG at a limit.
    virtual std::optional<Place> map_thread(std::uint32_t slot) = 0;
    /// The descriptors of the page and the lifeline. Later calls for the same page return none.
    virtual std::vector<Descriptor> hand_over(std::size_t page) = 0;
};

/// Reads single threads between cuts.
class LiveThreads {
public:
    enum class Running { no, booked, uncounted };

    virtual ~LiveThreads() = default;

    /// A random id, drawn whenever counting begins from zero.
    virtual std::uint64_t counting_id() const = 0;
    /// Finds a thread's open record. Without `pid_namespace`, `tid` is in the daemon's namespace.
    virtual std::optional<LiveReading> find(std::optional<std::uint32_t> pid_namespace, Tid tid) = 0;
    /// Books the thread's running slice, if there is one, by interrupting that one CPU.
    virtual Running catch_up(std::uint32_t slot) = 0;
    /// Empty if the record has been closed.
    virtual std::optional<LiveReading> read(std::uint32_t slot) const = 0;
    /// One entry for each column of the layout.
    virtual std::span<const Continuity> continuity() = 0;
    /// An empty set of pages. Those added later count against the limit of `user`.
    virtual std::unique_ptr<ProcessPages> new_pages(Uid user) = 0;
};

}  // namespace cpc
