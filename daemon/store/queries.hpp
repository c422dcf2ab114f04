// The work of Store::history, Store::waits and Store::add_exited, on the calling thread and within its
// transaction.
#pragma once

#include <span>

#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cpc {

/// Throws Error.
Answer read_history(Database& database, const Layout& layout, const Selection& selection);

/// Throws Error.
Answer read_waits(Database& database, const StoreOptions& options, WaitQuestion question,
                  const Selection& selection, std::span<const Interval> latest);

/// Throws Error.
void read_exits(Database& database, const StoreOptions& options, const Selection& selection,
                const std::unordered_set<std::uint64_t>& listed, Answer& answer);

}  // namespace cpc
