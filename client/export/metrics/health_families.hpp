#pragma once

#include "base/units.hpp"
#include "export/metrics/exposition.hpp"
#include "querying/session/value.hpp"

namespace cpc::client {

/// Writes the metrics about the daemon itself, from its `status`.
void write_health_families(Exposition& page, const Value& status, std::optional<WallTime> shipped_until);

}  // namespace cpc::client
