#include <algorithm>
#include <list>

#include "selftest/checks.hpp"
#include "selftest/worker.hpp"

namespace cpc::client::selftest {
namespace {

Outcome check_share(const CpuInfo& cpu, DaemonView& daemon) {
    Outcome outcome = {"smt charge", cpu.kind, "cpcd", Style::duration};
    if (!daemon.absence().empty()) {
        outcome.reason = daemon.absence();
        return outcome;
    }
    Worker worker(cpu.cpu);
    worker.run(spin_briefly);
    const Table table = daemon.totals(worker.tid());
    if (table.rows() == 0) {
        outcome.reason = no_totals_reason;
        return outcome;
    }
    const auto total = [&](std::string_view event) { return table.total(table.event_index(event)).value; };
    const double share =
        static_cast<double>(total("cpu-time") - total("interrupt-time") - total("steal-time")) *
        daemon.core(cpu.cpu)["weight"].real().value_or(1) / static_cast<double>(cpu.siblings.size());
    // The thread may have begun on a core of its own.
    outcome.expected =
        Range{std::max<Count>(static_cast<Count>(share * 0.97), 1), static_cast<Count>(share * 1.03)};
    outcome.counted = table.total(cpu_time_column, Part::charged).value;
    return outcome;
}

}  // namespace

Outcomes check_siblings(const std::vector<CpuInfo>& usable, DaemonView& daemon) {
    const auto cpu = std::ranges::find_if(usable, [&](const CpuInfo& info) {
        return info.siblings.size() > 1 && std::ranges::all_of(info.siblings, [&](Cpu sibling) {
                   return std::ranges::count(usable, sibling, &CpuInfo::cpu) != 0;
               });
    });
    if (cpu == usable.end()) {
        return {{.check = "smt",
                 .source = "all",
                 .reason = "no core has SMT siblings that this process may use"}};
    }
    std::list<Spinner> spinners;
    for (const Cpu sibling : cpu->siblings) {
        if (sibling != cpu->cpu) {
            spinners.emplace_back(sibling);
        }
    }
    Outcomes outcomes = compare_sources(
        *std::ranges::find(known_loads(), std::string_view("instructions"), &Load::event), *cpu, daemon);
    for (Outcome& outcome : outcomes) {
        outcome.check.insert(0, "smt ");
    }
    outcomes.push_back(check_share(*cpu, daemon));
    return outcomes;
}

}  // namespace cpc::client::selftest
