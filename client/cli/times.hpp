#pragma once

#include <string_view>

#include "base/units.hpp"

namespace cpc::client {

/// "10m", "10m ago", "now", "today", "yesterday", "last month", "08:00", "2026-12", "2026-12-01 08:00", RFC
/// 3339 or "@1796112000", in any letter case. A day, week, month or year stands for its start, and a time
/// without an offset is local. Throws Error.
WallTime parse_time(std::string_view text, WallTime now);

}  // namespace cpc::client
