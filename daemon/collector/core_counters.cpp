#include "collector/core_counters.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

#include "pmu/plausible.hpp"

namespace cpc {
namespace {

constexpr unsigned longest_backoff = 60;
/// Long enough that time stolen by a hypervisor cannot look like a counter that stands still.
constexpr std::int64_t busy_ns_to_judge = 1'000'000'000;

constexpr const char* shared_reason = "there are more events than counters, so it takes turns";
constexpr const char* lost_reason = "it has lost its counter, and is being tried again";
constexpr const char* jumped_reason = "its counter made an impossible jump, and is opened again";
constexpr const char* unproven_reason = "it has counted nothing yet, and the hypervisor may be filtering it";

bool has(std::uint32_t mask, std::size_t event) {
    return (mask >> event & 1) != 0;
}

std::uint64_t busy_ns(const cpc_core_sums& sums) {
    return sums.total[CPC_CPU_TIME] - sums.idle[CPC_CPU_TIME];
}

}  // namespace

CoreCounters::CoreCounters(PerfDevice& device, HookCounters& hook, const std::vector<EventSpec>& events,
                           Cpu cpu)
    : device_(device), hook_(hook), events_(events), info_{.cpu = cpu}, by_event_(events.size()) {
    for (std::size_t event = 0; event < events_.size(); ++event) {
        by_event_[event].counted_ns = state().sums.total[CPC_CPU_TIME] - state().sums.missed_ns[event];
    }
}

void CoreCounters::open(const CpuInfo& info) {
    info_ = info;
    close_events(~0U);
    const std::vector<Placement> placements = place_events(device_, events_, info_);
    for (std::size_t event = 0; event < events_.size(); ++event) {
        state().placements[event] = static_cast<__u8>(placements[event]);
        by_event_[event].backoff = 1;
        by_event_[event].wait = 0;
    }
    open_events(~0U);
    open_ = true;
}

void CoreCounters::adopt(const CpuInfo& info) {
    info_ = info;
    for (std::size_t event = 0; event < events_.size(); ++event) {
        rebase(event);
    }
    open_ = true;
}

void CoreCounters::close(const NotCountingReason& why) {
    close_events(~0U);
    for (std::size_t event = 0; event < events_.size(); ++event) {
        set_not_counting(event, why);
    }
    open_ = false;
}

void CoreCounters::open_events(std::uint32_t mask) {
    // Group members are opened last, because they need their leader's descriptor.
    for (const bool followers : {false, true}) {
        for (std::uint32_t event = 0; event < events_.size(); ++event) {
            EventState& counter = by_event_[event];
            if (!has(mask, event) || followers != (placement(event) == Placement::with_cycles)) {
                continue;
            }
            const int leader = followers ? by_event_[find_cycles(events_).value()].fd.get() : -1;
            Counter opened =
                open_counter(device_, events_[event], info_, placement(event) == Placement::pinned, leader);
            counter.now = {};
            if (opened.fd) {
                hook_.set_counter(info_.cpu, event, opened.fd.get());
                state().wanted |= 1U << event;
                counter.fd = std::move(opened.fd);
            } else {
                set_not_counting(event, {.reason = opened.reason});
            }
        }
    }
    if (state().counting != 0) {
        flush();
    }
    for (std::size_t event = 0; event < events_.size(); ++event) {
        if (has(mask, event)) {
            rebase(event);
        }
    }
}

void CoreCounters::close_events(std::uint32_t mask) {
    const std::uint32_t closing = state().wanted & mask;
    state().wanted &= ~mask;
    if (closing != 0 && state().counting != 0) {
        flush();
    }
    for (std::uint32_t event = 0; event < events_.size(); ++event) {
        if (has(closing, event)) {
            // The map lets go of an event only after a grace period, but disabling takes effect at once.
            ioctl(by_event_[event].fd.get(), PERF_EVENT_IOC_DISABLE, 0);
            hook_.set_counter(info_.cpu, event, -1);
            by_event_[event].fd = {};
        }
    }
}

void CoreCounters::set_not_counting(std::size_t event, const NotCountingReason& why) {
    by_event_[event].now = by_event_[event].lately = why;
}

void CoreCounters::rebase(std::size_t event) {
    const cpc_core_sums& sums = state().sums;
    EventState& counter = by_event_[event];
    counter.missed_ns = sums.missed_ns[event];
    counter.checked_count = sums.total[CPC_FIRST_EVENT + event];
    counter.checked_busy_ns = busy_ns(sums);
}

/// A thread in UMWAIT or injected idle keeps a CPU busy and does next to nothing. A flush is work of a known
/// least size, on that very counter.
bool CoreCounters::counts_flushes(std::size_t event) const {
    constexpr std::uint64_t flushes = 16;
    constexpr std::uint64_t least_instructions = 100;
    flush();
    const std::uint64_t before = state().at_cut.total[CPC_FIRST_EVENT + event];
    for (std::uint64_t done = 0; done < flushes; ++done) {
        flush();
    }
    return state().at_cut.total[CPC_FIRST_EVENT + event] - before >= flushes * least_instructions;
}

bool CoreCounters::counts_plausibly() {
    const cpc_core_sums& sums = state().sums;
    for (std::size_t event = 0; event < events_.size(); ++event) {
        EventState& counter = by_event_[event];
        const auto busy = static_cast<std::int64_t>(busy_ns(sums) - counter.checked_busy_ns);
        if (!follows_cpu_time(events_[event]) || !has(state().active, event) ||
            sums.missed_ns[event] != counter.missed_ns ||
            busy < busy_ns_to_judge * (cleared_ ? std::int64_t{longest_backoff} : 1)) {
            continue;
        }
        if (!plausible(sums.total[CPC_FIRST_EVENT + event] - counter.checked_count, busy)) {
            if (!counts_flushes(event)) {
                return false;
            }
            cleared_ = true;
        }
        rebase(event);
    }
    return true;
}

bool CoreCounters::maintain() {
    if (!open_) {
        return false;
    }
    const bool counts = counts_plausibly();
    bool changed = false;
    std::uint32_t broken = 0;
    std::uint32_t retry = 0;
    for (std::size_t event = 0; event < events_.size(); ++event) {
        EventState& counter = by_event_[event];
        const std::string before = counter.now.reason;
        const bool wanted = has(state().wanted, event);
        if (!counts && events_[event].hardware) {
            set_not_counting(event, {.reason = implausible_reason});
            counter.distrusted = true;
            counter.wait = counter.backoff = longest_backoff;
            broken |= 1U << event;
        } else if (wanted && has(state().active, event) &&
                   state().sums.missed_ns[event] == counter.missed_ns) {
            counter.now = {};
            counter.backoff = 1;
            counter.wait = 0;
        } else {
            if (wanted) {
                set_not_counting(event, {.reason = has(state().jumped, event) ? jumped_reason : lost_reason});
                rebase(event);
            }
            if (counter.wait-- == 0) {
                counter.wait = std::exchange(counter.backoff, std::min(2 * counter.backoff, longest_backoff));
                retry |= 1U << event;
            }
        }
        changed = changed || counter.now.reason != before;
    }
    close_events(broken | retry);
    if (retry != 0) {
        open_events(retry);
        changed = changed || (state().active & retry) != 0;
    }
    return changed;
}

NotCountingReason CoreCounters::take_not_counting(std::size_t event, bool unproven,
                                                  std::uint64_t& missed_ns) {
    EventState& counter = by_event_[event];
    const cpc_core_sums& sums = state().at_cut;
    const std::uint64_t counted_ns = sums.total[CPC_CPU_TIME] - sums.missed_ns[event];
    const std::uint64_t counted_since = counted_ns - std::exchange(counter.counted_ns, counted_ns);
    state().miscounted_ns[event] += std::exchange(counter.distrusted, false) || unproven ? counted_since : 0;
    missed_ns = sums.missed_ns[event] + state().miscounted_ns[event];

    NotCountingReason not_counting = std::exchange(counter.lately, counter.now);
    if (not_counting.reason.empty()) {
        not_counting.reason = has(state().jumped, event)              ? jumped_reason
                              : unproven                              ? unproven_reason
                              : placement(event) == Placement::pinned ? lost_reason
                                                                      : shared_reason;
    }
    return not_counting;
}

}  // namespace cpc
