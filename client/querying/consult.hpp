#pragma once

#include <functional>

#include "cli/command.hpp"
#include "querying/history_source.hpp"

namespace cpc::client {

/// Opens a source for a query's period and hosts, and calls the function with it. A fleet calls it again if
/// its batches changed meanwhile.
using Consult = std::function<void(const Query&, const std::function<void(HistorySource&)>&)>;

/// Origin::fleet with --fleet, else Origin::history.
Origin origin_of(const Arguments& arguments);

/// For the fleet that --fleet names, else for the daemon. Throws Error at wrong options, and connects later.
Consult consult_of(const Arguments& arguments);

}  // namespace cpc::client
