// What `cpc threads`, `cpc processes` and `cpc cores` have in common.
#pragma once

#include <cpc/query.h>

#include "cli/command.hpp"

namespace cpc::client {

Options live_options(cpcq_grouping by);

/// Prints the totals once, or with --interval what each interval gained.
Action prepare_live(const Arguments& arguments, cpcq_grouping by);

}  // namespace cpc::client
