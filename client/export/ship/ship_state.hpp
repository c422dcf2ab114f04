// What `cpc ship` leaves in its state directory for other programs.
#pragma once

#include <optional>
#include <string>

#include "base/units.hpp"

namespace cpc::client {

inline constexpr const char* default_ship_directory = "/var/lib/cpc-ship";

/// The end of the last rollup that ClickHouse has taken. Empty if none is known. Any user may ask.
std::optional<WallTime> read_shipped_until(const std::string& directory);

/// Readers see the old time or the new one, never a part. Throws Error.
void write_shipped_until(const std::string& directory, WallTime end);

}  // namespace cpc::client
