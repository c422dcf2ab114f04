#pragma once

#include <string>
#include <vector>

#include "collector/kept_state.hpp"
#include "collector/live_threads.hpp"
#include "ledger/snapshot.hpp"
#include "pmu/topology.hpp"

namespace cpc {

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
    /// The mean time in the hook. Empty until enough switches have been timed.
    virtual std::optional<Duration> cost_per_switch() const = 0;
    /// Null if the counts end with this source.
    virtual KeptState* kept() = 0;
    /// Null if threads can be read only by a cut.
    virtual LiveThreads* live_threads() { return nullptr; }
};

}  // namespace cpc
