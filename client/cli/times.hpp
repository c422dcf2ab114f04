#pragma once

#include <string_view>

#include "base/units.hpp"

namespace cpc::client {

/// "10m", "10m ago", "now", "today", "yesterday", "08:00", "2026-12-01", "2026-12-01 08:00", RFC 3339 or
/// "@1796112000". A time without an offset is local. Throws Error.
WallTime parse_time(std::string_view text, WallTime now);

}  // namespace cpc::client
