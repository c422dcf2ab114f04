#pragma once

#include "querying/fleet/sums.hpp"
#include "querying/listing/listing.hpp"

namespace cpc::client {

struct FleetHistoryRequest {
    Key by = Key::user;
    std::optional<Duration> step;
    FleetFilter filter;
    Listing listing;
};

/// As `cpc history` lists one host. The sheet has all that it needs. Throws Error.
Sheet fleet_history(Fleet& fleet, const FleetHistoryRequest& request);

}  // namespace cpc::client
