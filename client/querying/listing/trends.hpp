#pragma once

#include <string>
#include <vector>

#include "querying/listing/listing.hpp"

namespace cpc::client {

/// For history in steps: a line for each of the busiest keys, with a sparkline of its CPU time.
std::vector<std::string> trends_of(const Answer& answer, const Listing& listing, std::int64_t step_ns);

}  // namespace cpc::client
