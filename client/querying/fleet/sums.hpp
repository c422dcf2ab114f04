#pragma once

#include "querying/fleet/fleet.hpp"
#include "sharing/report/tally.hpp"

namespace cpc::client {

/// Each that is set must match.
struct FleetFilter {
    std::optional<std::string> user;  ///< a name, or a uid on whichever host
    std::optional<std::string> command;
    std::optional<std::string> cgroup;  ///< and all below it
};

/// A sum over hosts. It has the keys that were asked for.
struct FleetRow {
    Usage::Kind kind = Usage::Kind::work;
    Period step;
    std::string user;
    /// The cgroup, command or host.
    std::string key;
    /// Only if the user has the same one on all these hosts.
    std::optional<std::uint32_t> uid;
    /// In the order of the events that were asked for.
    std::vector<Sum> raw;
    std::vector<Sum> charged;
    /// With a decay: the first event's charges, each weighed by its age. `step` is then the whole period.
    double weighed = 0;
};

struct FleetSums {
    std::vector<FleetRow> rows;
    std::vector<std::string> notes;
};

/// Has ClickHouse sum the work. Throws Error.
FleetSums sums_of(Fleet& fleet, const Slicing& slicing, const std::vector<std::string>& events,
                  const FleetFilter& filter = {});

}  // namespace cpc::client
