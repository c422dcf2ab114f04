#pragma once

#include <cstdint>
#include <vector>

#include "collector/event_plan.hpp"
#include "collector/hook_counters.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Keeps one CPU's counters open for the hook, and knows why any of them is not.
class CoreCounters {
public:
    /// `events` are the hook's events, in its order. `device`, `hook` and `events` must outlive this object.
    CoreCounters(PerfDevice& device, HookCounters& hook, const std::vector<EventSpec>& events, Cpu cpu);

    /// Opens the events afresh. They count from the next flush.
    void open(const CpuInfo& info);
    /// Takes over the counters that an earlier daemon left in the hook.
    void adopt(const CpuInfo& info);
    /// Closes the events, and returns once other perf users can have the counters.
    void close(const NotCountingReason& why);
    /// Call about once a second. Reopens events that died or never ran, with exponential backoff, and closes
    /// those whose counts are implausible. True if an event's state has changed.
    bool maintain();

    /// The reason for any time that the event missed since the last call. Sets `missed_ns` to all the time
    /// that the event has missed or miscounted up to the cut. `unproven`: a hypervisor may be keeping the
    /// event at zero.
    NotCountingReason take_not_counting(std::size_t event, bool unproven, std::uint64_t& missed_ns);

private:
    struct EventState {
        Descriptor fd;
        NotCountingReason now;         ///< empty while the event is counting
        NotCountingReason lately;      ///< since the last snapshot
        std::uint64_t missed_ns = 0;   ///< the hook's figure when last looked at
        std::uint64_t counted_ns = 0;  ///< up to the last snapshot
        bool distrusted = false;       ///< the counts since the last snapshot are implausible
        std::uint64_t checked_count = 0;
        std::uint64_t checked_busy_ns = 0;
        unsigned backoff = 1;
        unsigned wait = 0;  ///< calls of `maintain` until the next try
    };

    void open_events(std::uint32_t mask);
    void close_events(std::uint32_t mask);
    void set_not_counting(std::size_t event, const NotCountingReason& why);
    bool counts_plausibly();
    bool counts_flushes(std::size_t event) const;
    void rebase(std::size_t event);
    Placement placement(std::size_t event) const { return static_cast<Placement>(state().placements[event]); }
    cpc_cpu& state() const { return hook_.cpu(info_.cpu); }
    void flush() const { hook_.flush(info_.cpu, state().epoch); }

    PerfDevice& device_;
    HookCounters& hook_;
    const std::vector<EventSpec>& events_;
    CpuInfo info_;
    std::vector<EventState> by_event_;
    bool open_ = false;
    /// The counters have looked dead before, and were not.
    bool cleared_ = false;
};

}  // namespace cpc
