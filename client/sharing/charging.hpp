// What the commands that charge for work take from this host and its daemon.
#pragma once

#include "querying/session/value.hpp"
#include "sharing/fairshare/shares.hpp"
#include "sharing/fairshare/unit.hpp"

namespace cpc::client {

/// Reads a shares file, and looks its users up on this host unless it is for a fleet. Throws Error.
Shares load_shares(const std::string& path, bool for_fleet = false);

/// choose_unit among the events of a status or an answer, by any of their spellings.
Unit unit_of(const Value& events, const std::optional<std::string>& wanted);

}  // namespace cpc::client
