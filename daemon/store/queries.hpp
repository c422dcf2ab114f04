// The work of Store::history and Store::add_exited, on the calling thread and within its transaction.
#pragma once

#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cpc {

/// Throws Error.
Answer read_history(Database& database, const Layout& layout, const Selection& selection);

/// Throws Error.
void read_exits(Database& database, const StoreOptions& options, const Selection& selection,
                const std::unordered_set<std::uint64_t>& listed, Answer& answer);

}  // namespace cpc
