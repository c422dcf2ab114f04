#include "collector/cores.hpp"

#include <algorithm>
#include <numeric>
#include <thread>
#include <utility>

namespace cpc {
namespace {

NotCountingReason paused_reason() {
    return {.paused = true, .reason = "counting is paused"};
}

}  // namespace

static_assert(CPC_MAX_EVENTS == max_events && CPC_MAX_COLUMNS == max_columns);
static_assert(CPC_FIRST_EVENT == builtin_columns && CPC_CPU_TIME == cpu_time_column &&
                  CPC_SWITCHES == switches_column && CPC_MIGRATIONS == migrations_column &&
                  CPC_WAIT_TIME == wait_column && CPC_INTERRUPT_TIME == interrupt_column &&
                  CPC_STEAL_TIME == steal_column && CPC_SYSTEM_TIME == system_column,
              "enum cpc_column must list the built-in quantities of model/quantities.hpp, in order");
static_assert(CPC_FIRST_EVENT == CPC_FORMAT_BUILTINS, "raise CPC_FORMAT, and update CPC_FORMAT_BUILTINS");
static_assert(std::count_if(quantities.begin(), quantities.begin() + builtin_columns,
                            [](const Quantity& it) { return it.source == Source::hook && !it.charged; }) ==
                  builtin_columns - 1,
              "built-in quantities must come first, and bpf/charging.h charges only cpu-time");

ColumnMap columns_of(const std::vector<EventSpec>& events, std::size_t charged_count) {
    ColumnMap columns(builtin_columns);
    std::iota(columns.begin(), columns.end(), 0);
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].absent.empty()) {
            columns.push_back(builtin_columns + event);
        }
    }
    for (std::size_t charged = 0; charged < charged_count; ++charged) {
        columns.push_back(builtin_columns + events.size() + charged);
    }
    return columns;
}

Cores::Cores(PerfDevice& device, HookCounters& hook, std::vector<EventSpec> events, std::string sysfs,
             CpuSet excluded, Charging charging)
    : device_(device),
      hook_(hook),
      events_(std::move(events)),
      in_hook_(hook_events(events_)),
      charging_(std::move(charging)),
      columns_(columns_of(events_, charging_.columns.size())),
      sysfs_(std::move(sysfs)),
      excluded_(std::move(excluded)),
      topology_(read_topology(sysfs_)) {
    expect_descriptors(in_hook_.size() *
                       std::ranges::count_if(topology_, [&](const CpuInfo& info) { return counted(info); }));
    describe_cores();
    for (const CpuInfo& info : topology_) {
        CoreCounters& counters = counters_.emplace_back(device, hook_, in_hook_, info.cpu);
        if (hook_.cpu(info.cpu).wanted != 0) {
            counters.adopt(info);
            adopted_ = true;
        } else if (counted(info)) {
            if (hook_.cpu(info.cpu).paused != 0) {
                // The last daemon ended during a pause, which is why the time since was not counted.
                counters.close(paused_reason());
            }
            start(info);
        }
    }
}

void Cores::describe_cores() {
    for (const CpuInfo& info : topology_) {
        if (counted(info)) {
            describe_core(info, charging_.weights, hook_.cpu(info.cpu));
        }
    }
}

void Cores::start(const CpuInfo& info) {
    CoreCounters& counters = counters_[raw(info.cpu)];
    hook_.cpu(info.cpu).paused = paused_ ? 1 : 0;
    paused_ ? counters.close(paused_reason()) : counters.open(info);
}

void Cores::begin(std::uint64_t epoch) {
    for (const CpuInfo& info : topology_) {
        const bool was_counting = hook_.cpu(info.cpu).counting != 0;
        if (!(was_counting || counted(info)) || !hook_.flush(info.cpu, epoch)) {
            park(info.cpu, epoch);
        }
    }
}

std::vector<CoreReading> Cores::flush(std::uint64_t epoch, bool ever) {
    std::vector<Cpu> counting;
    for (const CpuInfo& info : topology_) {
        const cpc_cpu& state = hook_.cpu(info.cpu);
        if (state.counting != 0 || (ever && state.at_cut.total[CPC_CPU_TIME] != 0)) {
            counting.push_back(info.cpu);
        }
    }
    begin(epoch);
    std::vector<std::string> why_absent;
    for (std::size_t column = 0; column < builtin_columns; ++column) {
        why_absent.push_back(hook_.why_absent(column));
    }
    const std::uint32_t unproven = unproven_events();
    std::vector<CoreReading> readings;
    readings.reserve(counting.size());
    for (const Cpu cpu : counting) {
        readings.push_back(read(cpu, why_absent, unproven));
    }
    return readings;
}

void Cores::park(Cpu cpu, std::uint64_t epoch) {
    cpc_cpu& state = hook_.cpu(cpu);
    state.epoch = epoch;
    // The hook counts nothing on this CPU until the next flush there, so the time away is booked to nobody.
    if (std::exchange(state.counting, 0) != 0) {
        // A CPU makes its last switch just after it is marked offline.
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        state.at_cut = state.sums;
    }
}

std::uint32_t Cores::unproven_events() const {
    std::uint32_t unproven = 0;
    for (std::size_t event = 0; device_.is_virtual() && event < in_hook_.size(); ++event) {
        const bool counted = std::ranges::any_of(topology_, [&](const CpuInfo& info) {
            return hook_.cpu(info.cpu).at_cut.total[CPC_FIRST_EVENT + event] != 0;
        });
        unproven |= in_hook_[event].hardware && !counted ? 1U << event : 0;
    }
    return unproven;
}

CoreReading Cores::read(Cpu cpu, const std::vector<std::string>& why_absent, std::uint32_t unproven) {
    cpc_cpu& state = hook_.cpu(cpu);
    const cpc_core_sums& sums = state.at_cut;
    CoreReading reading{.cpu = cpu};
    for (std::size_t column = 0; column < builtin_columns; ++column) {
        if (!why_absent[column].empty()) {
            state.absent_ns[column] = sums.total[CPC_CPU_TIME];
        }
        reading.missed_ns.at(column) = state.absent_ns[column];
        reading.not_counting.at(column).reason = why_absent[column];
    }
    for (std::size_t event = 0; event < events_.size(); ++event) {
        reading.missed_ns.at(builtin_columns + event) = sums.total[CPC_CPU_TIME];
        reading.not_counting.at(builtin_columns + event).reason = events_[event].absent;
    }
    for (std::size_t in_hook = 0; in_hook < columns_.size(); ++in_hook) {
        const std::size_t column = columns_[in_hook];
        reading.total.at(column) = sums.total[in_hook];
        reading.idle.at(column) = sums.idle[in_hook];
        reading.unattributed.at(column) = sums.unattributed[in_hook];
        if (in_hook >= builtin_columns && in_hook < builtin_columns + in_hook_.size()) {
            const std::size_t event = in_hook - builtin_columns;
            reading.estimated_ns.at(column) = sums.estimated_ns[event];
            reading.guest_ns.at(column) = in_hook_[event].hardware ? sums.guest_ns : 0;
            reading.not_counting.at(column) = counters_[raw(cpu)].take_not_counting(
                event, (unproven >> event & 1) != 0, reading.missed_ns.at(column));
        }
    }
    std::size_t charged = builtin_columns + events_.size();
    for (const std::size_t column : charging_.columns) {
        reading.estimated_ns.at(charged) = reading.estimated_ns.at(column);
        reading.missed_ns.at(charged) = reading.missed_ns.at(column);
        reading.guest_ns.at(charged) = reading.guest_ns.at(column);
        reading.not_counting.at(charged++) = reading.not_counting.at(column);
    }
    return reading;
}

bool Cores::has_woken() {
    const Duration before = suspended_;
    suspended_ = std::max(before, device_.time_suspended());
    return suspended_ - before > std::chrono::milliseconds(100);
}

bool Cores::maintain() {
    const CpuSet online = read_online_cpus(sysfs_);
    bool changed = std::ranges::any_of(
        topology_, [&](const CpuInfo& info) { return info.online != online.contains(info.cpu); });
    if (changed) {
        for (const CpuInfo& now : read_topology(sysfs_)) {
            CpuInfo& known = topology_.at(raw(now.cpu));
            const bool was_counted = counted(known);
            known.online = now.online;
            // The kernel forgets an offline CPU's kind, but its past counts still have one.
            known = now.online ? now : known;
            if (counted(known) && !was_counted) {
                start(known);
            } else if (was_counted && !counted(known)) {
                counters_[raw(now.cpu)].close({.reason = "the CPU went offline"});
            }
        }
        describe_cores();
        return true;
    }
    const bool woken = has_woken();
    for (const CpuInfo& info : topology_) {
        if (counted(info) && (woken || hook_.cpu(info.cpu).counting == 0)) {
            // A suspend may have reset the PMU, or the CPU went offline and came back between two calls.
            start(info);
            changed = true;
        } else if (counted(info)) {
            changed = counters_[raw(info.cpu)].maintain() || changed;
        }
    }
    return changed;
}

void Cores::set_paused(bool paused) {
    if (std::exchange(paused_, paused) == paused) {
        return;
    }
    for (const CpuInfo& info : topology_) {
        if (counted(info)) {
            start(info);
        }
    }
    if (std::exchange(adopted_, false)) {
        wait_for_dropped_counters();
    }
}

}  // namespace cpc
