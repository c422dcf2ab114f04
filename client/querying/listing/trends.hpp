#pragma once

#include <string>
#include <vector>

#include "querying/session/table.hpp"

namespace cpc::client {

/// For history in steps: a line for each of the busiest keys, with a sparkline of its CPU time.
std::vector<std::string> trends_of(const Table& table, Duration step, std::optional<std::size_t> limit);

}  // namespace cpc::client
