#pragma once

#include "output/sheet.hpp"
#include "querying/session/answer.hpp"
#include "sharing/fairshare/unit.hpp"
#include "sharing/govern/governor.hpp"

namespace cpc::client::govern {

/// One interval. The sheet refers to all of its arguments.
Sheet sheet_of(const std::vector<Outcome>& outcomes, const Answer& answer, const Unit& unit, bool dry_run);

}  // namespace cpc::client::govern
