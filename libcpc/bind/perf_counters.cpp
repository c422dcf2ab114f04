#include <sched.h>

#include <algorithm>
#include <set>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "bind/counters.hpp"
#include "bind/fast_reader.hpp"
#include "pmu/perf_event.hpp"
#include "pmu/plausible.hpp"
#include "pmu/processor.hpp"
#include "pmu/trial.hpp"

namespace cpc::bind {
namespace {

constexpr Fault lost_counters{
    EAGAIN,
    "cannot count the set: other perf events hold the counters that it needs, or its CPU has gone offline "
    "(EAGAIN). `cpc pause` frees those of cpcd."};
constexpr Fault wrong_core{
    EAGAIN,
    "cannot count the set: the thread has run on a kind of core on which it does not count (EAGAIN). Keep "
    "it on one kind."};

using PmuTypes = std::set<std::optional<std::uint32_t>>;

struct Pmus {
    PmuTypes types;
    /// The CPU has a kind of core on which none of these counts.
    bool leave_out_cores = false;
};

/// A hybrid CPU has a PMU for each kind of core, and a group counts only while it is on its own kind. On Arm
/// the kernel picks that PMU, so there can be only one group.
Pmus pmus_for(const Requests& requests, const Target& target, bool notifies) {
    if (std::ranges::none_of(requests, [](const Request& it) { return it.event.hardware; })) {
        return {{std::nullopt}};
    }
    CpuMask allowed{};
    sched_getaffinity(target.tid, sizeof allowed, allowed.data());
    PmuTypes types;
    std::set<std::string> kinds;
    for (const CpuInfo& info : read_topology()) {
        const bool may_run = target.cpu >= 0
                                 ? static_cast<int>(raw(info.cpu)) == target.cpu
                                 : !notifies || CPU_ISSET_S(raw(info.cpu), sizeof allowed, allowed.data());
        if (!info.online) {
            continue;
        }
        kinds.insert(info.kind);
        if (may_run &&
            std::ranges::all_of(requests, [&](const Request& it) { return has_code_for(it.event, info); })) {
            types.insert(info.pmu_type);
        }
    }
    if (types.empty() && kinds.size() > 1) {
        throw Refusal(CPC_PIC_NOT_CAPABLE,
                      Error("count the set on this kind of core", other_kind_reason, ENOTSUP));
    }
    if (notifies && types.size() > 1) {
        throw Refusal(CPC_PIC_NOT_CAPABLE,
                      Error("signal an overflow", "each kind of core would count toward one of its own",
                            ENOTSUP, "Confine the thread to one kind of core first."));
    }
    return {types.empty() ? PmuTypes{std::nullopt} : types,
            target.cpu < 0 && kinds.size() > std::max<std::size_t>(types.size(), 1)};
}

/// KVM lets a filtered event run, and leaves it at zero.
void refuse_filtered(const Requests& requests) {
    for (const Request& request : requests) {
        if (under_hypervisor() == true && is_filtered(request.event)) {
            throw Refusal(CPC_RESOURCE_UNAVAIL,
                          Error("count " + quote(request.name), filtered_reason, EINVAL));
        }
    }
}

class PerfCounters final : public Counters {
public:
    PerfCounters(Requests requests, const Target& target)
        : size_(requests.size()),
          on_cpu_(target.cpu >= 0),
          notifies_(std::ranges::any_of(requests, &Request::notifies)) {
        for (std::size_t i = 0; i < size_; ++i) {
            if (requests[i].clock != Clock::none) {
                clocks_.push_back(i);
            }
            if (requests[i].clock == Clock::ticks) {
                tsc_ = i;
            }
        }
        refuse_filtered(requests);
        const auto [pmus, leave_out_cores] = pmus_for(requests, target, notifies_);
        confined_ = leave_out_cores;
        const bool can_read_fast = target.is_caller() && pmus.size() == 1 && FastReader::suits(requests) &&
                                   FastReader::add_switch_detector(requests);
        for (const auto& pmu : pmus) {
            groups_.emplace_back(requests, target, pmu);
        }
        try {
            if (can_read_fast) {
                fast_reader_.emplace(requests, groups_[0]);
            }
        } catch (const Error&) {
            // Past the limit on locked memory there are no pages, and each sample is a system call.
        }
    }

    const char* source() const override { return "perf"; }

    Fault read(Reading& reading) noexcept override {
        // A signal handler that has interrupted a read must not change the fast reader's anchor or `floor_`.
        const bool nested = std::exchange(reading_, true);
        compiler_fence();
        const bool fast = fast_reader_ && started_ && !nested;
        std::uint64_t running_ns = 0;
        Fault fault;
        if (!fast || !fast_reader_->read(reading, running_ns)) {
            fault = ask_kernel(reading, running_ns, fast);
        }
        if (!fault) {
            // The fast reader's clocks can get slightly ahead of the kernel's, and counts must not fall.
            const auto hold = [nested](std::uint64_t& value, std::uint64_t& floor) {
                value = std::max(value, floor);
                floor = nested ? floor : value;
            };
            for (const std::size_t i : clocks_) {
                hold(reading.counts[i], floor_.counts[i]);
            }
            hold(running_ns, floor_.running_ns);
            reading.ticks = tsc_ ? reading.counts[*tsc_] : rate_.ticks_in(running_ns);
        }
        compiler_fence();
        reading_ = nested;
        return fault;
    }

    Fault start() noexcept override {
        // Enabling a group that has lost its counters would hide the gap.
        GroupReading part;
        for (PerfGroup& group : groups_) {
            if (!group.read(part)) {
                return lost_counters;
            }
            floor_.enabled_ns = part.enabled_ns;
        }
        for (PerfGroup& group : groups_) {
            group.start();
        }
        started_ = true;
        return {};
    }

    Fault confirm() noexcept override {
        Reading reading;
        return read(reading);
    }

    Fault stop() noexcept override {
        started_ = false;
        silence();
        return {};
    }

    void rearm(const Counts& presets) noexcept override { groups_[0].rearm(presets); }

    void silence() noexcept override {
        for (const PerfGroup& group : groups_) {
            group.stop();
        }
    }

private:
    [[gnu::noinline]] Fault ask_kernel(Reading& reading, std::uint64_t& running_ns, bool anchors) {
        // Only the leader's overflow stops the group, so another member's is handled here.
        if (notifies_ && groups_[0].has_overflowed()) {
            silence();
        }
        std::fill_n(reading.counts.begin(), size_, 0);
        GroupReading part{};
        for (const PerfGroup& group : groups_) {
            if (!(anchors ? fast_reader_->anchor(group, part) : group.read(part))) {
                return lost_counters;
            }
            running_ns += part.running_ns;
            for (std::size_t i = 0; i < size_; ++i) {
                reading.counts[i] += part.counts[i];
            }
        }
        reading.time_ns = read_clock(CLOCK_MONOTONIC).count();
        // An offline CPU's events still read, and stay where they were for good.
        if (on_cpu_ && started_ && std::exchange(floor_.enabled_ns, part.enabled_ns) == part.enabled_ns &&
            !groups_[0].has_overflowed()) {
            return lost_counters;
        }
        return confined_ && running_ns < part.enabled_ns ? wrong_core : Fault{};
    }

    std::size_t size_;
    bool on_cpu_;
    bool notifies_;
    /// True if some kind of core has no group.
    bool confined_ = false;
    bool started_ = false;
    bool reading_ = false;
    std::vector<std::size_t> clocks_;
    std::optional<std::size_t> tsc_;
    TickRate rate_;
    GroupReading floor_{};
    std::vector<PerfGroup> groups_;
    std::optional<FastReader> fast_reader_;
};

}  // namespace

std::unique_ptr<Counters> open_perf_counters(const Requests& requests, const Target& target) {
    return std::make_unique<PerfCounters>(requests, target);
}

}  // namespace cpc::bind
