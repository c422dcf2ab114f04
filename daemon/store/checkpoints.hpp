#pragma once

#include "ledger/checkpoint.hpp"
#include "store/sqlite.hpp"

namespace cpc {

Checkpoint read_checkpoint(Database& database);
/// Applies a change to the ledger's stored checkpoint. Call this inside the rollup's transaction.
void write_checkpoint(Database& database, const Checkpoint& change);

}  // namespace cpc
