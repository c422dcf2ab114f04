// What the commands that charge for work take from this host and its daemon.
#pragma once

#include "querying/session/events.hpp"
#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

/// Reads a shares file, and looks its users up on this host unless it is for a fleet. Throws Error.
Shares load_shares(const std::string& path, bool for_fleet = false);

/// The event in which to charge: the one that is `wanted`, by any of its spellings. The default is the first
/// of cycles, tsc and cpu-time that is known for at least half of the time, and that virtual machines do not
/// escape. Throws Error if the event that is wanted was not counted.
EventStatus choose_unit(const std::vector<EventStatus>& offered, const std::optional<std::string>& wanted);

}  // namespace cpc::client
