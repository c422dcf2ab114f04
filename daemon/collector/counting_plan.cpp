#include "collector/counting_plan.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/random.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/pid_namespace.hpp"
#include "base/text.hpp"
#include "collector/event_plan.hpp"
#include "model/counts.hpp"
#include "pmu/ticks.hpp"
#include "runtime/log.hpp"

namespace cpc {
namespace {

/// Returns the CPUs that may be counted, and keeps the daemon off the excluded ones. Throws Error.
std::vector<CpuInfo> confine_to_counted_cpus(const CpuSet& excluded) {
    std::vector<CpuInfo> cpus = read_topology(sysfs_root);
    if (!excluded.empty() && raw(*excluded.rbegin()) >= cpus.size()) {
        throw Error(fmt::format("exclude CPU {}", raw(*excluded.rbegin())),
                    fmt::format("the last CPU is {}", cpus.size() - 1), 0, "Correct exclude-cpus.");
    }
    std::erase_if(cpus, [&](const CpuInfo& info) { return !info.online || excluded.contains(info.cpu); });
    if (cpus.empty()) {
        throw Error("count anything", "every online CPU is excluded", 0, "Shorten exclude-cpus.");
    }
    if (cpu_set_t allowed; !excluded.empty() && sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
        for (const Cpu cpu : excluded) {
            CPU_CLR(raw(cpu), &allowed);
        }
        sched_setaffinity(0, sizeof(allowed), &allowed);
    }
    return cpus;
}

/// FNV-1a, which unlike std::hash is the same in every release.
std::uint64_t digest_of(const CollectorOptions& options) {
    std::string text = fmt::format("{} {} {}{}", options.max_threads, nested_pid_namespace(),
                                   format_cpu_list(options.excluded_cpus),
                                   cores_are_uneven(options.core_weights, sysfs_root) ? " uneven" : "");
    for (const std::string& event : options.events.value_or(std::vector<std::string>{"(default)"})) {
        text += " " + event;
    }
    std::uint64_t digest = 0xcbf29ce484222325;
    for (const unsigned char byte : text) {
        digest = (digest ^ byte) * 0x100000001b3;
    }
    return digest;
}

/// The control map is pinned last, so pins without it are left from a start that did not finish.
std::optional<cpc_plan> kept_plan(const BpfPins& pins) {
    const std::vector<std::string> names = pins.names();
    if (std::ranges::find(names, "control") == names.end()) {
        return std::nullopt;
    }
    const Descriptor map = pins.open("control");
    bpf_map_info info{};
    std::uint32_t size = sizeof(info);
    const std::uint32_t index = 0;
    cpc_control control{};
    if (bpf_obj_get_info_by_fd(map.get(), &info, &size) != 0 || info.value_size != sizeof(control) ||
        bpf_map_lookup_elem(map.get(), &index, &control) != 0 || control.plan.format != CPC_FORMAT) {
        log::warning(
            "The counts in the kernel are in another release's format. Counting starts afresh, and history "
            "has a gap since the last rollup.");
        return std::nullopt;
    }
    return control.plan;
}

void note_kind(const EventSpec& event, std::uint32_t index, cpc_event_kinds& kinds) {
    const bool faults = event.type == PERF_TYPE_SOFTWARE && (event.config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                             event.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                             event.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    kinds.hardware |= static_cast<std::uint32_t>(event.hardware) << index;
    kinds.user_only |= static_cast<std::uint32_t>(event.exclude_kernel) << index;
    kinds.steady |= static_cast<std::uint32_t>(same_event(event, resolve_event("tsc")) && tsc_is_invariant())
                    << index;
    kinds.faults |= static_cast<std::uint32_t>(faults) << index;
}

CountingPlan adopt(const cpc_plan& kept, const CollectorOptions& options) {
    CountingPlan plan{.fixed = kept, .adopted = true, .outdated = kept.options_digest != digest_of(options)};
    // The events are not tried again: their own counters, still open, would be in the way.
    for (const auto& event : kept.events) {
        if (event.name[0] != '\0') {
            plan.events.push_back(resolve_event(event.name));
            plan.events.back().absent = event.absent;
        }
    }
    return plan;
}

}  // namespace

CountingPlan plan_counting(const CollectorOptions& options, PerfDevice& device, BpfPins* pins) {
    const std::vector<CpuInfo> cpus = confine_to_counted_cpus(options.excluded_cpus);
    if (pins != nullptr) {
        if (const auto kept = kept_plan(*pins)) {
            // Throws for a misspelt event now, before the counting that is under way is discarded.
            for (const std::string& name : options.events.value_or(std::vector<std::string>{})) {
                if (!is_builtin(name)) {
                    resolve_event(name);
                }
            }
            return adopt(*kept, options);
        }
        if (!pins->names().empty()) {
            pins->drop_all();
            wait_for_dropped_counters();
        }
    }
    const auto possible_cpus = static_cast<std::uint32_t>(read_topology(sysfs_root).size());
    CountingPlan plan{.fixed = {.format = CPC_FORMAT,
                                .cpus = possible_cpus,
                                .slots = options.max_threads,
                                .spare_slots = 4096 + 64 * possible_cpus,
                                .pid_namespace = nested_pid_namespace(),
                                .options_digest = digest_of(options)},
                      .events = choose_events(device, options.events, cpus, sysfs_root)};
    if (getrandom(&plan.fixed.id, sizeof(plan.fixed.id), GRND_INSECURE) < 0) {
        throw Error::from_errno("draw an id");
    }
    auto* fixed = std::begin(plan.fixed.events);
    for (const EventSpec& event : plan.events) {
        if (event.name.size() >= sizeof(fixed->name)) {
            throw Error("count " + quote(event.name),
                        fmt::format("the name is longer than {} bytes", sizeof(fixed->name) - 1), 0,
                        "Use its raw code.");
        }
        event.name.copy(fixed->name, event.name.size());
        event.absent.copy(fixed->absent, sizeof(fixed->absent) - 1);
        ++fixed;
        if (event.absent.empty()) {
            note_kind(event, plan.fixed.event_count++, plan.fixed.kinds);
        }
    }
    plan.fixed.uneven_cores = cores_are_uneven(options.core_weights, sysfs_root) ? 1 : 0;
    plan_charging(plan.events, plan.fixed);
    return plan;
}

}  // namespace cpc
