// Measures one run of a command, taking each event from the best source that has it.
#pragma once

#include "cli/arguments.hpp"
#include "querying/tracked_command.hpp"

namespace cpc::client {

/// What can be measured beside events.
inline constexpr const char* wall_time_name = "wall-time";
inline constexpr const char* peak_memory_name = "peak-memory";
inline constexpr const char* charged_time_name = "charged:cpu-time";

/// Reads each --event. Throws Error for a name that means nothing.
std::vector<std::string> measures_of(const Arguments& arguments);

/// How a table shows the values of a measure.
Style style_of_measure(const std::string& name);

struct Measure {
    std::string name;
    /// "daemon", "perf", or "rusage" for what the kernel tells any parent. Empty if nothing counts it.
    std::string source;
    /// Why nothing counts it.
    std::string reason;
};

/// "Counted by ...", naming the source of each event.
std::string sources_sentence(const std::vector<Measure>& measures);

struct Measurement {
    CommandEnd end;
    /// One for each measure.
    std::vector<Amount> amounts;
    /// If the daemon followed the run.
    std::optional<Table> threads;
};

class Meter {
public:
    /// Looks for the daemon, and does without one that does not answer.
    explicit Meter(Endpoint endpoint);

    bool has_daemon() const { return session_.has_value(); }

    /// Adds a measure unless it is there already, and returns it. For a hardware event of which this process
    /// may count only user mode, that is the event with ":u".
    Measure add(const std::string& name);
    /// Likewise, but throws Error if nothing counts it.
    Measure require(const std::string& name);
    /// Leaves it out if nothing counts it.
    void add_if_counted(const std::string& name);
    const std::vector<Measure>& measures() const { return measures_; }
    const std::vector<std::string>& notes() const { return notes_; }

    /// Runs the command. Throws Error only if it has not been started.
    Measurement run(const std::vector<std::string>& command, bool wait_for_orphans,
                    const ProcessTree::Streams& streams = ProcessTree::own_streams);
    /// Completes the last run's measurement with the daemon's counts. Throws Error.
    void complete(Measurement& measurement);

private:
    bool daemon_counts(const std::string& name);
    Measure find_source(const std::string& name);

    Endpoint endpoint_;
    std::optional<Session> session_;
    bool session_used_ = false;
    std::optional<std::vector<EventStatus>> daemon_events_;
    std::vector<Measure> measures_;
    std::vector<std::string> notes_;
};

}  // namespace cpc::client
