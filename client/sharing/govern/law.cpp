#include "sharing/govern/law.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sharing/govern/division.hpp"

namespace cpc::client::govern {
namespace {

/// A cgroup that wants less than this of one CPU is idle.
constexpr double idle_cpus = 0.01;
/// A cgroup that waits for less than this fraction is not contending: every wake-up waits a little.
constexpr double min_wait = 0.05;
/// The weight of each new measurement in the moving averages of rate and yield.
constexpr double gain = 0.5;
constexpr double max_yield = 2;
/// A cgroup's rate is taken to be at least this fraction of the family's mean rate.
constexpr double min_rate = 0.01;
/// A weight is at least this fraction of what the shares alone would give, ignoring rates.
constexpr double floor_of_share = 0.1;
/// A weight is also at least this fraction of the family's mean weight.
constexpr double floor_of_mean = 0.01;

using Observations = std::vector<Observation>;

/// The CPUs that the cgroup would have used had it never waited. A cgroup with few threads wants few.
double wanted_cpus(const Observation& seen) {
    // The kernel counts the time for which a cgroup is throttled as waiting.
    if (seen.throttled) {
        return seen.cpus;
    }
    const double unhindered =
        std::max(seen.cpus / (1 - std::min(seen.waited, 0.99)), seen.cpus + seen.waited);
    return std::max(seen.cpus, std::min(unhindered, seen.quota.value_or(unhindered)));
}

State state_of(const Observation& seen) {
    if (seen.weight == 0) {
        return State::absent;
    }
    if (wanted_cpus(seen) < idle_cpus) {
        return State::idle;
    }
    if (seen.throttled) {
        return State::capped;
    }
    return seen.waited >= min_wait ? State::waiting : State::running;
}

std::optional<double> next_rate(const Observation& seen, std::optional<double> rate) {
    if (seen.cpus <= 0) {
        return rate;
    }
    // What a cgroup does while nearly idle says little about its real work.
    const double trust = gain * std::min(1.0, seen.cpus / idle_cpus);
    const double measured = seen.charged / seen.cpus;
    return rate ? std::lerp(*rate, measured, trust) : measured;
}

/// What the family as a whole was charged, and how that should have been divided.
struct Contention {
    double total = 0;
    std::vector<double> rates;
    std::vector<double> demands;
    std::vector<double> portions;

    /// Whether the shares, and not its own demand, limit the member.
    bool limited_by_share(std::size_t member) const { return portions[member] < demands[member]; }
};

std::optional<Contention> contention_of(const Family& family, const Observations& seen,
                                        const std::vector<Decision>& decisions) {
    Contention contention;
    double cpus = 0;
    int active = 0;
    bool waiting = false;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        contention.total += seen[i].charged;
        cpus += seen[i].cpus;
        active += decisions[i].state != State::absent && decisions[i].state != State::idle ? 1 : 0;
        waiting |= decisions[i].state == State::waiting;
    }
    if (active < 2 || !waiting || contention.total <= 0 || cpus <= 0) {
        return std::nullopt;
    }
    const double mean_rate = contention.total / cpus;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        const double rate = std::max(decisions[i].estimate.rate.value_or(mean_rate), min_rate * mean_rate);
        contention.rates.push_back(rate);
        contention.demands.push_back(seen[i].charged + (wanted_cpus(seen[i]) - seen[i].cpus) * rate);
    }
    contention.portions = divide(family, contention.demands, contention.total);
    return contention;
}

/// Measures a yield only for a cgroup that was runnable throughout and limited by its share; else it is 1.
std::vector<double> measured_yields(const Observations& seen, const Contention& contention) {
    std::vector<std::size_t> competitors;
    double cpus = 0;
    double weights = 0;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        if (state_of(seen[i]) == State::waiting && contention.limited_by_share(i) &&
            seen[i].cpus + seen[i].waited > 0.9) {
            competitors.push_back(i);
            cpus += seen[i].cpus;
            weights += seen[i].weight;
        }
    }
    std::vector<double> yields(seen.size(), 1);
    for (const std::size_t i : competitors) {
        const double yield = cpus > 0 ? (seen[i].cpus / cpus) / (seen[i].weight / weights) : 1;
        yields[i] = std::clamp(yield, 1 / max_yield, max_yield);
    }
    return yields;
}

/// The portion that a member's weight should stand for. A member that wants less than its share gets the
/// weight that will be right once it wants more.
double claim_of(const Family& family, const Contention& contention, std::size_t member) {
    if (contention.limited_by_share(member)) {
        return contention.portions[member];
    }
    std::vector<double> demands = contention.demands;
    demands[member] = std::numeric_limits<double>::infinity();
    const std::vector<double> woken = divide(family, demands, contention.total);
    // Scale up, because the other members would then get less with their present weights.
    double before = 0;
    double after = 0;
    for (std::size_t i = 0; i < woken.size(); ++i) {
        before += contention.limited_by_share(i) ? contention.portions[i] : 0;
        after += contention.limited_by_share(i) ? woken[i] : 0;
    }
    return after > 0 ? woken[member] * before / after : woken[member];
}

/// The targets add up to the sum of the original weights, so that ungoverned siblings are unaffected.
void set_targets(const Family& family, const Observations& seen, const Contention& contention,
                 std::vector<Decision>& decisions) {
    struct Aim {
        Decision& decision;
        double claim;
        double time;
    };
    std::vector<Aim> aims;
    double budget = 0;
    double claims = 0;
    double times = 0;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        if (decisions[i].state != State::absent) {
            const double claim = claim_of(family, contention, i);
            aims.push_back(
                {decisions[i], claim, claim / (contention.rates[i] * decisions[i].estimate.yield)});
            budget += seen[i].original;
            claims += claim;
            times += aims.back().time;
        }
    }
    budget = std::min(budget, max_weight * times / std::ranges::max_element(aims, {}, &Aim::time)->time);
    for (const Aim& aim : aims) {
        const double fraction = std::max({aim.time / times, floor_of_share * aim.claim / claims,
                                          floor_of_mean / static_cast<double>(aims.size())});
        aim.decision.target =
            std::clamp(static_cast<int>(std::lround(budget * fraction)), min_weight, max_weight);
    }
}

int step_towards(int weight, int target) {
    const int lowest = std::min(weight - 1, static_cast<int>(std::ceil(weight / max_step_factor)));
    const int highest = std::max(weight + 1, static_cast<int>(weight * max_step_factor));
    return std::clamp(target, lowest, highest);
}

}  // namespace

std::vector<Decision> decide(const Family& family, const Observations& seen,
                             const std::vector<Estimate>& estimates) {
    std::vector<Decision> decisions;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        decisions.push_back({.state = state_of(seen[i]),
                             .target = seen[i].weight,
                             .weight = seen[i].weight,
                             .estimate = {next_rate(seen[i], estimates[i].rate)}});
    }
    const std::optional<Contention> contention = contention_of(family, seen, decisions);
    const std::vector<double> yields =
        contention ? measured_yields(seen, *contention) : std::vector<double>(seen.size(), 1);
    for (std::size_t i = 0; i < seen.size(); ++i) {
        decisions[i].estimate.yield = std::lerp(estimates[i].yield, yields[i], gain);
    }
    if (!contention) {
        return decisions;
    }

    set_targets(family, seen, *contention, decisions);
    for (std::size_t i = 0; i < seen.size(); ++i) {
        if (decisions[i].state != State::absent) {
            decisions[i].entitled = contention->portions[i] / contention->total;
            decisions[i].weight = step_towards(seen[i].weight, decisions[i].target);
        }
    }
    return decisions;
}

}  // namespace cpc::client::govern
