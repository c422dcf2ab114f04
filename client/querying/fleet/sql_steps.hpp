#pragma once

#include <string>

#include "base/calendar.hpp"

namespace cpc::client {

/// An SQL expression of type Int64 for the end of the step in which a batch of `period` counts, as `step_of`
/// has it. The server's time zones play no part.
std::string sql_step_end(const Span& period, Duration step);

}  // namespace cpc::client
