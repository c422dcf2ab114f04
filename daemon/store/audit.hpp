#pragma once

#include "store/sqlite.hpp"

namespace cpc {

/// What a salvage knows of the rows that it has copied.
struct Copied {
    bool all_headers = false;
    bool all_exits = false;
};

/// Makes salvaged rows a sound database again. A damaged rollup is written anew from the finest of its tables
/// that is whole, or else deleted. Each loss is recorded. Call this inside a transaction.
/// Returns how many of the rollups with checksums could not be mended whole.
std::size_t audit(Database& database, const Copied& copied);

}  // namespace cpc
