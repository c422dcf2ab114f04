#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/cores.hpp"
#include "collector/counting_plan.hpp"
#include "collector/hook.hpp"
#include "collector/source.hpp"
#include "collector/thread_reader.hpp"
#include "collector/thread_table.hpp"
#include "collector/tsc_rate.hpp"

namespace cpc {

/// Takes snapshots of this kernel.
class Collector : public SnapshotSource, private KeptState {
public:
    /// Starts counting, or takes over the state in `pins`. If `pins` is null, nothing is pinned. Throws
    /// Error.
    Collector(const CollectorOptions& options, BpfPins* pins);

    const Layout& layout() const override { return layout_; }
    std::string boot_id() const override;
    const Snapshot& origin() const override { return origin_; }
    Snapshot cut() override;
    int doorbell() const override { return hook_.doorbell_fd(); }
    bool maintain() override;
    void set_paused(bool paused) override { cores_.set_paused(paused); }
    const std::vector<CpuInfo>& topology() const override { return cores_.topology(); }
    HookHealth health() const override;
    const Meanings& meanings() const override { return meanings_; }
    KeptState* kept() override { return pins_ != nullptr ? this : nullptr; }
    LiveThreads* live_threads() override { return &reader_; }

private:
    struct Held {
        std::uint64_t epoch;
        std::uint32_t slot;
    };

    std::uint64_t id() const override { return plan_.fixed.id; }
    bool resume(std::uint64_t booked_epoch, std::int64_t last_rollup) override;
    void committed(std::uint64_t epoch) override;
    bool crowded() const override { return held_.size() > free_slots() / 4; }
    bool outdated() const override { return plan_.outdated; }
    void discard() override;

    std::size_t free_slots() const;
    void release_oldest_while(const std::function<bool()>& wanted);
    void set_doorbell();
    void publish_tsc_rate();

    BpfPins* pins_;
    PerfDevice device_;
    CountingPlan plan_;
    Layout layout_;
    Meanings meanings_;
    Hook hook_;
    ThreadTable threads_;
    Cores cores_;
    ThreadReader reader_;
    std::optional<TscRate> tsc_rate_;
    std::uint64_t epoch_;
    Snapshot origin_;
    /// Closed records whose counts are not yet on disk, oldest first.
    std::deque<Held> held_;
    bool resumed_ = false;
    /// Until this time no record is freed before it is stored, however full the table is.
    std::chrono::steady_clock::time_point hold_all_until_;
};

}  // namespace cpc
