#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace cpc {

using Duration = std::chrono::nanoseconds;
using WallTime = std::chrono::sys_time<Duration>;

/// "250ms", "1.5s", "10 min", "1h30m", "7D", "2w", "1y". A bare number is seconds. Throws Error.
Duration parse_duration(std::string_view text);

/// True if the unit "M" could stand for months as well as minutes. After hours, as in "1H30M", it cannot.
bool may_mean_months(std::string_view text);

/// "4096", "64K", "1.5G", "512 MiB", "2gb", "10Gi". Every unit is a power of 1,024. Throws Error.
std::uint64_t parse_bytes(std::string_view text);

}  // namespace cpc
