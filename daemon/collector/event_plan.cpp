#include "collector/event_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ledger/snapshot.hpp"
#include "pmu/plausible.hpp"
#include "runtime/log.hpp"

namespace cpc {
namespace {

using Specs = std::vector<EventSpec>;

constexpr std::size_t counters_left_free = 2;

bool is_generic(const EventSpec& event, std::uint64_t config) {
    return event.type == PERF_TYPE_HARDWARE && event.config == config;
}

bool takes_counter(const EventSpec& event) {
    return event.hardware && event.absent.empty();
}

Specs resolve_all(const std::vector<std::string>& names, const std::string& sysfs) {
    Specs events;
    for (const std::string& name : names) {
        if (!is_builtin(name) && std::ranges::count(events, name, &EventSpec::name) == 0) {
            events.push_back(resolve_event(name, sysfs));
        }
    }
    if (events.size() > max_events) {
        throw Error(fmt::format("count {} events", events.size()), fmt::format("the limit is {}", max_events),
                    0, "Shorten the list of events.");
    }
    return events;
}

std::vector<CpuInfo> one_of_each_kind(const std::vector<CpuInfo>& cpus) {
    std::vector<CpuInfo> samples;
    for (const CpuInfo& cpu : cpus) {
        if (cpu.online && std::ranges::count(samples, cpu.kind, &CpuInfo::kind) == 0) {
            samples.push_back(cpu);
        }
    }
    return samples;
}

/// Why no kind of core accepts the event; empty if one does. It does not check that a counter is free.
std::string why_absent(PerfDevice& device, const EventSpec& event, const std::vector<CpuInfo>& samples) {
    std::string reason = event.absent;
    for (std::size_t kind = 0; event.absent.empty() && kind < samples.size(); ++kind) {
        const Counter counter = open_counter(device, event, samples[kind], false);
        if (counter.refused) {
            throw Error("count " + quote(event.name), counter.reason, 0,
                        "Run cpcd as root, or with CAP_SYS_ADMIN; see `cpc doctor`.");
        }
        if (counter.fd) {
            return {};
        }
        reason = counter.reason;
    }
    return reason;
}

/// How many of `events` find no counter when all are pinned at once.
std::size_t shortfall(PerfDevice& device, const Specs& events, const CpuInfo& cpu) {
    std::vector<Counter> held;
    std::size_t missing = 0;
    for (const EventSpec& event : events) {
        if (takes_counter(event) && open_counter(device, event, cpu, false).fd) {
            missing += held.emplace_back(open_counter(device, event, cpu, true)).fd ? 0 : 1;
        }
    }
    return missing;
}

/// Drops default events until other perf users have two counters. Only a trial can tell, because the NMI
/// watchdog and the hypervisor hold some counters.
void leave_counters_free(PerfDevice& device, Specs& events, const std::vector<CpuInfo>& samples) {
    const auto crowded = [&](const CpuInfo& cpu) {
        // A second copy of an event cannot have a fixed counter, so it stands for any other tool's event.
        const auto last = std::find_if(events.rbegin(), events.rend(), takes_counter);
        Specs with_others = events;
        with_others.insert(with_others.end(), counters_left_free, *last);
        return shortfall(device, with_others, cpu) != 0;
    };
    for (auto event = events.rbegin(); event != events.rend() && !follows_cpu_time(*event); ++event) {
        if (takes_counter(*event) && std::ranges::any_of(samples, crowded)) {
            event->absent = "it is left out so that other perf users have two counters; --events can name it";
        }
    }
}

}  // namespace

Specs hook_events(Specs events) {
    std::erase_if(events, [](const EventSpec& event) { return !event.absent.empty(); });
    return events;
}

std::optional<std::size_t> find_cycles(const Specs& events) {
    const auto cycles = std::ranges::find_if(
        events, [](const EventSpec& event) { return is_generic(event, PERF_COUNT_HW_CPU_CYCLES); });
    return cycles != events.end() ? std::optional<std::size_t>(cycles - events.begin()) : std::nullopt;
}

Specs choose_events(PerfDevice& device, const std::optional<std::vector<std::string>>& names,
                    const std::vector<CpuInfo>& cpus, const std::string& sysfs) {
    Specs events = resolve_all(names.value_or(std::vector<std::string>{"cycles", "instructions",
                                                                       "cache-misses", "cache-references"}),
                               sysfs);
    const std::vector<CpuInfo> samples = one_of_each_kind(cpus);
    for (EventSpec& event : events) {
        event.absent = why_absent(device, event, samples);
    }
    // If cycles do not count, the PMU's other events cannot be trusted either.
    if (std::ranges::any_of(events, takes_counter) &&
        !device.really_counts(resolve_event("cycles", sysfs), samples.front())) {
        for (EventSpec& event : events) {
            event.absent = takes_counter(event) ? implausible_reason : event.absent;
        }
    }
    for (EventSpec& event : events) {
        event.absent = takes_counter(event) && device.is_filtered(event) ? filtered_reason : event.absent;
    }
    if (!names) {
        leave_counters_free(device, events, samples);
    }
    for (const EventSpec& event : events) {
        if (!event.absent.empty()) {
            log::warning(Error("count " + quote(event.name), event.absent).what());
        }
    }

    const auto cycles = find_cycles(events);
    const bool has_tsc = std::ranges::count(events, "tsc", &EventSpec::name) != 0;
    if (cycles && !events[*cycles].absent.empty() && !has_tsc && events.size() < max_events) {
        if (EventSpec tsc = resolve_event("tsc", sysfs); why_absent(device, tsc, samples).empty()) {
            log::warning("Counting \"tsc\" instead of cycles; see `cpc doctor`.");
            events.push_back(std::move(tsc));
        }
    }
    return events;
}

std::vector<Placement> place_events(PerfDevice& device, const Specs& events, const CpuInfo& cpu) {
    // Even software events are pinned: a pinned event that dies fails to read, and others read as frozen.
    std::vector<Placement> placements(events.size(), Placement::pinned);
    if (shortfall(device, events, cpu) == 0) {
        return placements;
    }
    // IPC means something only if both of its halves cover the same time, so those two stay together.
    const auto cycles = find_cycles(events);
    const auto instructions = std::ranges::find_if(
        events, [](const EventSpec& event) { return is_generic(event, PERF_COUNT_HW_INSTRUCTIONS); });
    const auto in_pair = [&](std::size_t event) {
        return event == cycles || events.begin() + static_cast<std::ptrdiff_t>(event) == instructions;
    };
    Specs pair_and_one;
    std::optional<std::size_t> other;
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (in_pair(event) || (takes_counter(events[event]) && !other)) {
            pair_and_one.push_back(events[event]);
            other = in_pair(event) ? other : event;
        }
    }
    const bool pair_stays = shortfall(device, pair_and_one, cpu) == 0;
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].hardware && !(in_pair(event) && pair_stays)) {
            placements[event] =
                in_pair(event) && cycles && event != cycles ? Placement::with_cycles : Placement::shared;
        }
    }
    return placements;
}

}  // namespace cpc
