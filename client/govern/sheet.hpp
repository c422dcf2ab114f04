#pragma once

#include "fairshare/unit.hpp"
#include "govern/governor.hpp"
#include "render/sheet.hpp"
#include "session/answer.hpp"

namespace cpc::client::govern {

/// One interval. The sheet refers to all of its arguments.
Sheet sheet_of(const std::vector<Outcome>& outcomes, const Answer& answer, const Unit& unit, bool dry_run);

}  // namespace cpc::client::govern
