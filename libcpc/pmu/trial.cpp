#include "pmu/trial.hpp"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <set>
#include <system_error>

#include "base/error.hpp"
#include "pmu/cpu_pin.hpp"
#include "pmu/known_loops.hpp"
#include "pmu/plausible.hpp"

namespace cpc {
namespace {

TrialRun run_on(const EventSpec& event, const CpuInfo& cpu, bool briefly = false) {
    perf_event_attr attributes = on_pmu(attributes_of(event), cpu.pmu_type);
    // A pinned event gets a counter at once or not at all, so the trial need not wait for multiplexing.
    attributes.pinned = 1;
    TrialRun run;
    Descriptor fd = open_perf_event(attributes, 0, -1);
    run.error = fd ? 0 : errno;
    const bool has_modes = event.hardware || event.type == PERF_TYPE_SOFTWARE;
    if (run.error == EACCES && has_modes && !event.exclude_user) {
        attributes.exclude_kernel = attributes.exclude_hv = 1;
        fd = open_perf_event(attributes, 0, -1);
        run = {.error = fd ? 0 : errno, .user_only = true};
    }
    if (fd) {
        // Only an event whose count is compared with its time needs a long run.
        run_instructions(follows_cpu_time(event) && !briefly ? 4'000'000 : 20'000);
        if (event.hardware) {
            run_each_loop();
        }
        run.reading = read_perf_event(fd.get());
    }
    return run;
}

bool ran(const TrialRun& run) {
    return run.reading && run.reading->running_ns > 0;
}

bool stayed_at_zero(const EventSpec& event, const TrialRun& run) {
    return run.reading && ran(run) && run.reading->running_ns == run.reading->enabled_ns &&
           run.reading->value == 0 && each_loop_causes(event);
}

bool ran_without_counting(const TrialRun& run) {
    return run.reading && ran(run) && !plausible(run.reading->value, run.reading->running_ns);
}

Trial refusal(int error) {
    const char* name = strerrorname_np(error);
    const std::string code = name != nullptr ? std::string(" (") + name + ")" : "";
    switch (error) {
        case EACCES:
        case EPERM:
        case ENOSYS:
            return {Trial::denied, "this process may not open events" + code};
        case EMFILE:
        case ENFILE:
        case ENOMEM:
            return {Trial::denied, std::generic_category().message(error) + code};
        case ENOENT:
            return {Trial::unsupported, "this machine exposes no PMU that counts it" + code};
        case EINVAL:
        case EOPNOTSUPP:
            return {Trial::unsupported, "the PMU does not support it" + code};
        default:
            return {Trial::unsupported, std::generic_category().message(error) + code};
    }
}

std::vector<Trial> try_on(const std::vector<EventSpec>& events, const CpuInfo& cpu) {
    const TrialRun cycles = run_on(resolve_event("cycles"), cpu);
    std::vector<Trial> trials;
    trials.reserve(events.size());
    for (const EventSpec& event : events) {
        trials.push_back(
            has_code_for(event, cpu)
                ? judge_trial(event, event.absent.empty() ? run_on(event, cpu) : TrialRun{}, cycles)
                : Trial{Trial::unsupported, other_kind_reason});
    }
    return trials;
}

std::vector<CpuInfo> cpus_with_own_pmu() {
    try {
        std::vector<CpuInfo> cpus = read_topology();
        std::erase_if(cpus, [](const CpuInfo& cpu) { return !cpu.online || !cpu.pmu_type; });
        return cpus;
    } catch (const Error&) {
        // Without /sys, the kernel's default PMU is all there is to ask.
        return {};
    }
}

}  // namespace

Trial judge_trial(const EventSpec& event, const TrialRun& run, const TrialRun& cycles) {
    if (!event.absent.empty()) {
        return {Trial::unsupported, event.absent};
    }
    if (run.error != 0) {
        return refusal(run.error);
    }
    if (!ran(run)) {
        return {Trial::never_ran, "it opens, but gets no counter"};
    }
    if ((event.hardware && ran_without_counting(cycles)) ||
        (follows_cpu_time(event) && ran_without_counting(run))) {
        return {Trial::implausible, implausible_reason};
    }
    if (stayed_at_zero(event, run)) {
        return {Trial::implausible, filtered_reason};
    }
    return {Trial::counts, run.user_only ? "tried in user mode only" : ""};
}

bool is_filtered(const EventSpec& event) {
    if (!each_loop_causes(event)) {
        return false;
    }
    // A bit for each that has been seen to count. A cache event is told by its cache and its result.
    static std::atomic<std::uint32_t> proven;
    const std::uint32_t bit =
        1U << (event.type == PERF_TYPE_HARDWARE ? event.config
                                                : 16 + 2 * (event.config & 0xff) + (event.config >> 16));
    if ((proven & bit) != 0) {
        return false;
    }
    const TrialRun run = run_on(event, {}, true);
    proven |= run.reading && run.reading->value != 0 ? bit : 0;
    return stayed_at_zero(event, run);
}

std::vector<Trial> try_events(const std::vector<EventSpec>& events) {
    const CpuPin pin;
    std::set<std::string> kinds;
    std::vector<Trial> merged;
    std::vector<std::string> missing(events.size());
    for (const CpuInfo& cpu : cpus_with_own_pmu()) {
        if (kinds.contains(cpu.kind) || !pin.was_allowed(cpu.cpu) || !pin.move_to(cpu.cpu)) {
            continue;
        }
        kinds.insert(cpu.kind);
        const std::vector<Trial> trials = try_on(events, cpu);
        if (merged.empty()) {
            merged = trials;
        }
        for (std::size_t i = 0; i < events.size(); ++i) {
            if (trials[i].result == Trial::counts) {
                merged[i] = trials[i];
            } else {
                missing[i] += (missing[i].empty() ? "not on " : " or ") + cpu.kind;
            }
        }
    }
    for (std::size_t i = 0; i < merged.size(); ++i) {
        if (merged[i].result == Trial::counts && !missing[i].empty()) {
            merged[i].reason = missing[i] + " cores";
        }
    }
    return kinds.empty() ? try_on(events, {}) : merged;
}

}  // namespace cpc
