#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collector/cores.hpp"
#include "collector/hook.hpp"
#include "collector/source.hpp"
#include "collector/thread_table.hpp"

namespace cpc {

struct CollectorOptions {
    std::optional<std::vector<std::string>> events;
    std::uint32_t max_threads = 0;
    CpuSet excluded_cpus;
};

/// Takes snapshots of this kernel.
class Collector : public SnapshotSource {
public:
    /// Starts counting. Throws Error.
    explicit Collector(const CollectorOptions& options);

    const Layout& layout() const override { return layout_; }
    std::string boot_id() const override;
    const Snapshot& origin() const override { return origin_; }
    Snapshot cut() override;
    int doorbell() const override { return hook_.doorbell_fd(); }
    bool maintain() override { return cores_.maintain(); }
    void set_paused(bool paused) override { cores_.set_paused(paused); }
    const std::vector<CpuInfo>& topology() const override { return cores_.topology(); }
    std::optional<Duration> cost_per_switch() const override;

private:
    void set_doorbell();

    std::uint32_t max_threads_;
    PerfDevice device_;
    std::vector<EventSpec> events_;
    Layout layout_;
    Hook hook_;
    ThreadTable threads_;
    Cores cores_;
    std::uint64_t epoch_ = Hook::first_epoch;
    Snapshot origin_;
};

}  // namespace cpc
