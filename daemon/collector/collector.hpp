#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collector/counters.hpp"
#include "collector/hook.hpp"
#include "collector/source.hpp"
#include "collector/thread_table.hpp"

namespace cpc {

struct CollectorOptions {
    std::optional<std::vector<std::string>> events;
    std::uint32_t max_threads = 0;
};

/// Takes snapshots of this kernel.
class Collector : public SnapshotSource {
public:
    /// Starts counting. Throws Error.
    explicit Collector(const CollectorOptions& options);

    const Layout& layout() const override { return layout_; }
    const Snapshot& origin() const override { return origin_; }
    std::string boot_id() const override;
    Snapshot cut() override;
    int doorbell() const override { return hook_.doorbell_fd(); }

private:
    struct Core {
        Cpu cpu{};
        std::vector<Counter> counters;  ///< by event
    };

    /// Starts `epoch` on the CPU. False if it has counted nothing since the last time.
    bool flush(Cpu cpu, std::uint64_t epoch);
    void open_counters(Core& core);
    CoreReading read_core(const Core& core) const;
    void set_doorbell();

    std::uint32_t max_threads_;
    std::vector<EventSpec> events_;
    Layout layout_;
    ColumnMap columns_;
    Hook hook_;
    ThreadTable threads_;
    std::vector<Core> cores_;
    std::uint64_t epoch_ = Hook::first_epoch;
    Snapshot origin_;
};

}  // namespace cpc
