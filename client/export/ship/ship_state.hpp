// What `cpc ship` leaves in its state directory for other programs.
#pragma once

#include <optional>
#include <string>

#include "base/units.hpp"

namespace cpc::client {

inline constexpr const char* default_ship_directory = "/var/lib/cpc-ship";

/// The end time of the last rollup that ClickHouse has stored, if known. Any user may read it.
std::optional<WallTime> read_shipped_until(const std::string& directory);

/// Replaces the stored time atomically. Throws Error.
void write_shipped_until(const std::string& directory, WallTime end);

}  // namespace cpc::client
