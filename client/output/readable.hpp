#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/count.hpp"

namespace cpc::client {

/// "9999", "12.3k", "4.56G"
std::string readable_count(Count count);
/// "850ns", "12.3ms", "4.56s", "12m05s", "3h20m", "41d07h"
std::string readable_duration(Count nanoseconds);
/// "512 B", "1.50 GiB"
std::string readable_bytes(Count bytes);
/// "2026-12-01 08:00:00", in local time
std::string readable_time(std::int64_t nanoseconds_since_1970);
/// `number` with `decimals` digits after the point.
std::string fixed(double number, int decimals);
/// The user's name, or else the number.
const std::string& user_name(std::int64_t uid);
/// A sentence for the reader, if a task's name that was asked for is longer than the kernel keeps.
std::optional<std::string> note_on_cut_name(const std::string& name);

}  // namespace cpc::client
