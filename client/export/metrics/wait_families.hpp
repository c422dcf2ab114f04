#pragma once

#include "export/metrics/exposition.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// Writes the causes and lengths of the last minute's waits, for the `limit` cgroups that waited the most.
/// They come from the store, and are left out while that cannot answer.
void write_wait_families(Exposition& page, Session& session, const Value& status, std::size_t limit);

}  // namespace cpc::client
