// A machine for the control law to govern. It schedules as Linux does for threads that stay where they are: a
// cgroup's weight is spread over the CPUs of its threads, and each CPU is divided by the weights that it has.
#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>

#include "accounts.hpp"
#include "sharing/govern/law.hpp"

namespace cpc::test {

struct SimulatedCpu {
    int core = 0;
    double gigahertz = 1;
};

struct Load {
    /// It has a thread on each.
    std::vector<int> cpus;
    /// Its cost for each cycle, as with an event that some programs cause more of.
    double intensity = 1;
    std::function<bool(int tick)> busy = [](int) { return true; };
    /// CPUs, enforced over each ten ticks.
    std::optional<double> quota;
    int original = 100;
};

class Simulation {
public:
    static constexpr int ticks_per_interval = 50;

    Simulation(const std::string& shares, std::vector<SimulatedCpu> cpus, std::vector<Load> initial_loads)
        : loads(std::move(initial_loads)),
          family_(plan(shares).families.at(0)),
          cpus_(std::move(cpus)),
          estimates_(loads.size()),
          spent_(loads.size()) {
        for (const Load& load : loads) {
            weights.push_back(load.original);
        }
    }

    /// Returns each cgroup's fraction of the charges. Checks that every step is bounded.
    std::vector<double> run(int intervals, bool governed = true) {
        std::vector<double> charges(loads.size());
        while (intervals-- > 0) {
            const std::vector<Observation> seen = run_interval();
            const auto decisions = decide(family_, seen, estimates_);
            for (std::size_t i = 0; i < loads.size(); ++i) {
                charges[i] += seen[i].charged;
                if (governed) {
                    const auto [low, high] = std::minmax(weights[i], decisions[i].weight);
                    REQUIRE((low >= 1 && high <= 10'000 && high <= std::max(low * 1.5, low + 1.0)));
                    weights[i] = decisions[i].weight;
                    estimates_[i] = decisions[i].estimate;
                }
            }
        }
        const double total = std::accumulate(charges.begin(), charges.end(), 0.0);
        for (double& charge : charges) {
            charge /= total;
        }
        return charges;
    }

    /// The fractions once the governor has had fifteen intervals.
    std::vector<double> settled(int intervals = 20) {
        run(15);
        return run(intervals);
    }

    std::vector<Load> loads;
    std::vector<int> weights;

private:
    using Observation = client::govern::Observation;

    std::vector<Observation> run_interval() {
        std::vector<Observation> seen;
        for (std::size_t i = 0; i < loads.size(); ++i) {
            seen.push_back({.weight = weights[i], .original = loads[i].original, .quota = loads[i].quota});
        }
        for (int left = ticks_per_interval; left > 0; --left, ++tick_) {
            if (tick_ % 10 == 0) {
                std::ranges::fill(spent_, 0);
            }
            run_tick(seen);
        }
        return seen;
    }

    void run_tick(std::vector<Observation>& seen) {
        std::vector<bool> busy;
        std::vector<double> weight_per_cpu;
        std::vector<double> queued(cpus_.size());
        for (std::size_t i = 0; i < loads.size(); ++i) {
            const Load& load = loads[i];
            busy.push_back(load.busy(tick_));
            const bool runs = busy[i] && !(load.quota && spent_[i] >= *load.quota * 10 - 1e-9);
            seen[i].throttled |= busy[i] && !runs;
            weight_per_cpu.push_back(runs ? weights[i] / static_cast<double>(load.cpus.size()) : 0);
            for (const int cpu : load.cpus) {
                queued[cpu] += weight_per_cpu[i];
            }
        }
        std::map<int, int> busy_siblings;
        for (std::size_t cpu = 0; cpu < cpus_.size(); ++cpu) {
            busy_siblings[cpus_[cpu].core] += queued[cpu] > 0 ? 1 : 0;
        }
        for (std::size_t i = 0; i < loads.size(); ++i) {
            for (const int cpu : busy[i] ? loads[i].cpus : std::vector<int>()) {
                const double time = weight_per_cpu[i] > 0 ? weight_per_cpu[i] / queued[cpu] : 0;
                spent_[i] += time;
                seen[i].cpus += time / ticks_per_interval;
                seen[i].waited += (1 - time) / static_cast<double>(loads[i].cpus.size()) / ticks_per_interval;
                seen[i].charged += time * cpus_[cpu].gigahertz * loads[i].intensity /
                                   std::max(1, busy_siblings[cpus_[cpu].core]);
            }
        }
    }

    client::govern::Family family_;
    std::vector<SimulatedCpu> cpus_;
    std::vector<client::govern::Estimate> estimates_;
    std::vector<double> spent_;
    int tick_ = 0;
};

}  // namespace cpc::test
