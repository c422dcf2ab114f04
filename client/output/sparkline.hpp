#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cpc::client {

/// One bar for each value, or a blank if it is unknown. A full bar is `top`; by default, the largest value.
std::string sparkline(const std::vector<std::optional<double>>& values, double top = 0);

}  // namespace cpc::client
