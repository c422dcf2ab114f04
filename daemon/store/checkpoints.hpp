#pragma once

#include "ledger/checkpoint.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// It has no parts if any is damaged.
Checkpoint read_checkpoint(Database& database);
/// Applies a change to the ledger's stored checkpoint. Call this inside the rollup's transaction.
void write_checkpoint(Database& database, const Checkpoint& change);

// Both count the bytes before compression, which a start must hold in memory.
std::size_t bytes_of(const Checkpoint& change);
std::size_t stored_checkpoint_bytes(Database& database);

}  // namespace cpc
