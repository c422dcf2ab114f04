#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cpc::client {

/// One character for each value, from zero to `top`, or to the largest if that is 0. An unknown value is a
/// blank.
std::string sparkline(const std::vector<std::optional<double>>& values, double top = 0);

}  // namespace cpc::client
