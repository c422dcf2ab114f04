// Joins the daemon's charges, the cgroups' files and the control law.
#pragma once

#include "base/count.hpp"
#include "sharing/govern/journal.hpp"
#include "sharing/govern/law.hpp"

namespace cpc::client::govern {

/// Of one cgroup, without those below it.
struct Usage {
    std::string_view cgroup;
    Count charged = 0;
    Count cpu_ns = 0;
};

/// What became of one cgroup in one interval.
struct Outcome {
    const Member* member = nullptr;
    Count charged = 0;
    /// Its fraction of the family's charges.
    std::optional<double> used;
    int original = 0;
    Decision decision;
};

class Governor {
public:
    using Tell = std::function<void(std::string_view)>;

    /// Without a journal it changes nothing. `tell` hears once of each thing that goes wrong with a cgroup.
    Governor(std::vector<Family> families, Cgroups cgroups, Journal* journal, Tell tell);

    /// Starts an interval.
    void begin();
    /// Ends one of `length`, acts on it, and starts the next.
    std::vector<Outcome> step(const std::vector<Usage>& usage, Duration length);

private:
    struct Tracked {
        std::optional<CgroupReading> reading;
        Estimate estimate;
        Count charged = 0;
        Count cpu_ns = 0;
        /// What was last told of reading it, and of writing to it.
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
