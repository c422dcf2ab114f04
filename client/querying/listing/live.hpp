// What `cpc threads`, `cpc processes` and `cpc cores` have in common.
#pragma once

#include "cli/command.hpp"
#include "model/query.hpp"

namespace cpc::client {

Options live_options(const Grouping& by);

/// Prints the totals once, or with --interval what each interval gained.
Action prepare_live(const Arguments& arguments, const Grouping& by);

}  // namespace cpc::client
