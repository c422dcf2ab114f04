#pragma once

#include <functional>
#include <string>
#include <vector>

#include "querying/session/session.hpp"

namespace cpc::client {

/// Takes a row for each thread of a command, and notes on what they lack.
using TreeReport = std::function<void(const Table& threads, std::vector<std::string> notes)>;

/// Runs a command while the session tracks this process's descendants, and calls `report` once their counts
/// are final. Returns the command's status, or 1 if only the report failed.
int run_tracked(Session& session, const std::vector<std::string>& command, bool wait_for_orphans,
                const TreeReport& report);

}  // namespace cpc::client
