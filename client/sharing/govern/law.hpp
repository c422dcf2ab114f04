// The control law, as a function of plain data.
//
// The scheduler divides CPU time in proportion to weights. So the weight that gives a cgroup its portion of
// the charges is
//
//     portion / (rate * yield)
//
// The rate is the charge for a second of the cgroup's CPU time. The yield is the CPU time that the cgroup got
// for each unit of weight, relative to its competitors. Both are measured and bounded. There is no integral
// term, so there is no windup.
#pragma once

#include "sharing/govern/plan.hpp"

namespace cpc::client::govern {

/// The kernel's range.
constexpr int min_weight = 1;
constexpr int max_weight = 10'000;
/// The greatest factor by which a weight changes in one interval.
constexpr double max_step_factor = 1.5;

/// What a cgroup, with all below it, did in one interval.
struct Observation {
    /// 0 where the cgroup is absent.
    int weight = 0;
    /// The weight that the cgroup would have without the governor.
    int original = 0;
    double charged = 0;
    /// CPU time divided by the interval's length.
    double cpus = 0;
    /// The fraction of the interval in which the cgroup was runnable while something else had the CPU.
    double waited = 0;
    /// The limit that cpu.max puts on `cpus`.
    std::optional<double> quota;
    /// Whether cpu.max throttled the cgroup in most periods.
    bool throttled = false;
};

/// What is carried from one interval to the next.
struct Estimate {
    /// `charged` over `cpus`. Unknown until the cgroup has run.
    std::optional<double> rate;
    double yield = 1;
};

enum class State { absent, idle, running, capped, waiting };

struct Decision {
    State state = State::absent;
    /// The fraction of the family's charges that was due to the cgroup. Set only under contention.
    std::optional<double> entitled;
    /// `target` is the weight to converge on, and `weight` the one to set now.
    int target = 0;
    int weight = 0;
    Estimate estimate;
};

/// Each list has an item for each of the family's members.
std::vector<Decision> decide(const Family& family, const std::vector<Observation>& seen,
                             const std::vector<Estimate>& estimates);

}  // namespace cpc::client::govern
