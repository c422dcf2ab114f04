#pragma once

#include <vector>

#include "ledger/interval.hpp"

namespace cpc {

/// Chooses the waits to store with a rollup whose other rows take `other_bytes`, so that they add at most a
/// fifth. The entries have waits and no counts.
std::vector<Usage> waits_to_store(const Interval& interval, std::size_t other_bytes);

}  // namespace cpc
