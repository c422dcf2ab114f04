// Finds out whether events really count here. A successful perf_event_open does not prove it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pmu/event.hpp"
#include "pmu/perf_event.hpp"

namespace cpc {

struct Trial {
    enum Result {
        counts,
        unsupported,
        never_ran,    ///< the event opened, but got no counter
        implausible,  ///< the event ran, and did not count
        denied,       ///< this process may not find out
    };
    Result result = denied;
    /// Why the event does not count or, if it does, any caveat.
    std::string reason;
};

/// What the kernel said of an event that was opened, given some work, and read.
struct TrialRun {
    /// The errno of opening it, or 0.
    int error = 0;
    std::optional<PerfReading> reading;
    /// The work left out kernel mode, which this process may not count.
    bool user_only = false;
};

/// A pure function. `cycles` is the run of cycles on the same CPU: if it is implausible, so is the PMU.
Trial judge_trial(const EventSpec& event, const TrialRun& run, const TrialRun& cycles);

/// True if the event runs for the calling thread, and stays at zero in a loop that must cause it.
bool is_filtered(const EventSpec& event);

/// One Trial for each event. Each is counted for the calling thread, on each kind of core that it may use.
std::vector<Trial> try_events(const std::vector<EventSpec>& events);

}  // namespace cpc
