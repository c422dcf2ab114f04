#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cpc {

/// A sum of counter values. 256 cores fill 63 bits with cycles in 139 days, so sums get 128.
using Count = unsigned __int128;

std::string to_decimal(Count value);

/// Empty unless `digits` is a decimal number that fits.
std::optional<Count> parse_count(std::string_view digits);

}  // namespace cpc
