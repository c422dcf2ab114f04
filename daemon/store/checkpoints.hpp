#pragma once

#include "ledger/checkpoint.hpp"
#include "store/sqlite.hpp"

namespace cpc {

Checkpoint read_checkpoint(Database& database);
/// Call it inside the rollup's transaction.
void write_checkpoint(Database& database, const Checkpoint& change);

}  // namespace cpc
