// The control law, as a function of plain data.
//
// The scheduler hands out seconds in proportion to weights. So the weight that brings a cgroup its portion of
// the charges is
//
//     portion / (rate * yield)
//
// where the rate is what a second of its CPU time is charged, and the yield is how many seconds a unit of its
// weight has brought, against its rivals'. Both are measured and bounded. No error is summed over time, so
// nothing can wind up.
#pragma once

#include "sharing/govern/plan.hpp"

namespace cpc::client::govern {

/// The kernel's range.
constexpr int least_weight = 1;
constexpr int most_weight = 10'000;
/// The greatest factor by which a weight changes in one interval.
constexpr double longest_step = 1.5;

/// What a cgroup, with all below it, did in one interval.
struct Observation {
    /// 0 where the cgroup is absent.
    int weight = 0;
    /// The weight that it would have without the governor.
    int original = 0;
    double charged = 0;
    /// Its CPU time over the interval's length.
    double cpus = 0;
    /// The fraction of the interval for which it had work, and something else had the CPU.
    double waited = 0;
    /// The most that cpu.max lets `cpus` be.
    std::optional<double> quota;
    /// Whether cpu.max stopped it in most of its periods.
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
    /// The fraction of the family's charges that was due to it. Only under contention.
    std::optional<double> entitled;
    /// Where its weight is heading, and the next step on the way.
    int target = 0;
    int weight = 0;
    Estimate estimate;
};

/// Each list has an item for each of the family's members.
std::vector<Decision> decide(const Family& family, const std::vector<Observation>& seen,
                             const std::vector<Estimate>& estimates);

}  // namespace cpc::client::govern
