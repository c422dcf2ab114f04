#pragma once

#include "output/sheet.hpp"
#include "querying/session/table.hpp"
#include "sharing/govern/governor.hpp"

namespace cpc::client::govern {

/// One interval. The sheet refers to all of its arguments.
Sheet sheet_of(const std::vector<Outcome>& outcomes, const Table& answer, const EventStatus& unit,
               bool dry_run);

}  // namespace cpc::client::govern
