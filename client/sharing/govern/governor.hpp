// Feeds the daemon's charges and the cgroups' files to the control law, and applies the new weights.
#pragma once

#include "base/count.hpp"
#include "sharing/govern/journal.hpp"
#include "sharing/govern/law.hpp"

namespace cpc::client::govern {

/// One cgroup's usage, without that of its descendants.
struct Usage {
    std::string cgroup;
    Count charged = 0;
    Count cpu_ns = 0;
};

/// What became of one cgroup in one interval.
struct Outcome {
    const Member* member = nullptr;
    Count charged = 0;
    /// The cgroup's fraction of the family's charges.
    std::optional<double> used;
    int original = 0;
    Decision decision;
};

class Governor {
public:
    using Tell = std::function<void(std::string_view)>;

    /// A null `journal` makes a dry run. `tell` is called once for each problem with a cgroup.
    Governor(std::vector<Family> families, Cgroups cgroups, Journal* journal, Tell tell);

    /// Starts an interval.
    void begin();
    /// Ends an interval of `length`, adjusts the weights, and starts the next interval.
    std::vector<Outcome> step(const std::vector<Usage>& usage, Duration length);

private:
    struct Tracked {
        std::optional<CgroupReading> reading;
        Estimate estimate;
        Count charged = 0;
        Count cpu_ns = 0;
        /// The last read error and write error that were reported, so that neither is repeated.
        std::string unreadable;
        std::string unwritable;
    };

    void read(const std::string& cgroup, Tracked& tracked);
    Observation observe(const std::string& cgroup, Duration length);
    void step_family(const Family& family, Duration length, std::vector<Outcome>& outcomes);
    void tell_once(std::string& last, const std::string& message) const;

    std::vector<Family> families_;
    Cgroups cgroups_;
    Journal* journal_;
    Tell tell_;
    std::map<std::string, Tracked, std::less<>> tracked_;
};

}  // namespace cpc::client::govern
