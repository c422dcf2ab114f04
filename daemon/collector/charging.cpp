#include "collector/charging.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "bpf/sharing.h"
#include "collector/event_plan.hpp"
#include "model/counts.hpp"

namespace cpc {
namespace {

/// True for events that count time or cycles, and so are charged as time is.
bool measures_time(EventSpec event) {
    event.exclude_user = event.exclude_kernel = false;
    return std::ranges::any_of(quantities, [&](const Quantity& quantity) {
        if (quantity.source != Source::perf || !quantity.charged) {
            return false;
        }
        const EventSpec clock = resolve_event(std::string(quantity.name));
        return clock.absent.empty() && same_event(event, clock);
    });
}

void check_kinds(const CoreWeights& weights, const std::vector<CpuInfo>& cpus) {
    // One configuration file may serve a fleet, so these four kinds are valid on every host.
    std::set<std::string> kinds = {"standard", "performance", "efficiency", "low-power"};
    for (const CpuInfo& info : cpus) {
        kinds.insert(info.kind);
    }
    for (const auto& [kind, weight] : weights) {
        if (!kinds.contains(kind)) {
            throw Error("weigh the cores of kind " + quote(kind), "there is no such kind", 0,
                        "`cpc cores --kinds` lists them." + suggest(kind, {kinds.begin(), kinds.end()}));
        }
    }
}

}  // namespace

bool cores_are_uneven(const CoreWeights& weights, const std::string& sysfs) {
    const std::vector<CpuInfo> cpus = read_topology(sysfs);
    check_kinds(weights, cpus);
    const std::string folder = sysfs + "/devices/system/cpu/";
    const std::string smt = read_text(folder + "smt/control").value_or("");
    // The kernel does not say whose sibling an offline CPU is.
    const CpuSet unknown = smt == "forceoff" || smt == "notsupported"
                               ? CpuSet{}
                               : parse_cpu_list(read_text(folder + "present").value_or(""));
    return std::ranges::any_of(weights, [](const auto& entry) { return entry.second != 1; }) ||
           std::ranges::any_of(cpus, [&](const CpuInfo& info) {
               return info.online ? info.siblings.size() > 1 : unknown.contains(info.cpu);
           });
}

void plan_charging(const std::vector<EventSpec>& events, cpc_plan& plan) {
    plan.charged_count = 1;
    std::uint32_t in_hook = 0;
    for (const EventSpec& event : hook_events(events)) {
        if (measures_time(event)) {
            plan.kinds.timelike |= 1U << in_hook;
            ++plan.charged_count;
        }
        ++in_hook;
    }
}

std::vector<std::size_t> charged_columns(const std::vector<EventSpec>& events, const cpc_plan& plan) {
    std::vector<std::size_t> columns = {cpu_time_column};
    std::uint32_t in_hook = 0;
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].absent.empty() && (plan.kinds.timelike >> in_hook++ & 1) != 0) {
            columns.push_back(builtin_columns + event);
        }
    }
    return columns;
}

void describe_core(const CpuInfo& info, const CoreWeights& weights, cpc_cpu& state) {
    const auto weight = weights.find(info.kind);
    state.weight = weight == weights.end()
                       ? CPC_FULL_WEIGHT
                       : static_cast<__u32>(std::lround(weight->second * CPC_FULL_WEIGHT));
    // The list only grows, so that the hook can read it at any time. An offline sibling counts as idle.
    for (const Cpu sibling : info.siblings) {
        const std::span known(state.siblings, state.sibling_count);
        if (sibling != info.cpu && known.size() < CPC_MAX_SIBLINGS &&
            std::ranges::find(known, raw(sibling)) == known.end()) {
            state.siblings[known.size()] = raw(sibling);
            std::atomic_ref(state.sibling_count).fetch_add(1);
        }
    }
}

}  // namespace cpc
