// The checks on keep-intervals, keep-minutes, keep-hours and keep-days. A mistake in one of those merges or
// deletes history as soon as the daemon starts.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "config/config_file.hpp"
#include "store/retention.hpp"

namespace cpc {

/// Parses the age for an index of Retention::keep. Throws Error, also at a number without a unit.
Duration parse_tier_age(std::size_t tier, const std::string& text);

/// Throws Error if a tier is kept for less time than a finer one. `given` has the defaults too.
void check_tier_order(const Retention& retention, const std::map<std::string, GivenValue>& given);

}  // namespace cpc
