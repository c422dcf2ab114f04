#pragma once

#include <string>
#include <vector>

#include "collector/kept_state.hpp"
#include "collector/live_threads.hpp"
#include "ledger/snapshot.hpp"
#include "model/layout.hpp"
#include "pmu/topology.hpp"

namespace cpc {

/// What the hook has noted of itself, on all CPUs.
struct HookHealth {
    std::uint64_t timed_ns = 0;  ///< in the hook, over the switches that it has timed
    std::uint64_t timed_switches = 0;
    std::uint64_t unseen_switches = 0;

    /// Empty until enough switches have been timed.
    std::optional<Duration> cost_per_switch() const {
        return timed_switches >= 4 ? std::optional(Duration(timed_ns / timed_switches)) : std::nullopt;
    }
};

/// Where snapshots come from: the kernel, or a test's script.
class SnapshotSource {
public:
    virtual ~SnapshotSource() = default;

    virtual const Layout& layout() const = 0;
    /// Names the boot within which thread and process keys are unique.
    virtual std::string boot_id() const = 0;
    /// An empty snapshot, taken when every reading was zero.
    virtual const Snapshot& origin() const = 0;
    virtual Snapshot cut() = 0;

    /// A descriptor that turns readable when a cut should not wait for the tick. The cut clears it.
    virtual int doorbell() const = 0;

    /// To be called about once a second. True if a CPU or an event has changed its state.
    virtual bool maintain() = 0;
    /// Frees the perf counters, or takes them back. Built-in quantities are counted throughout.
    virtual void set_paused(bool paused) = 0;
    virtual const std::vector<CpuInfo>& topology() const = 0;
    virtual HookHealth health() const = 0;
    virtual const Meanings& meanings() const = 0;
    /// Null if the counts end with this source.
    virtual KeptState* kept() = 0;
    /// Null if threads can be read only by a cut.
    virtual LiveThreads* live_threads() { return nullptr; }
};

}  // namespace cpc
