// The words that a report's table and its page have in common.
#pragma once

#include "output/sheet.hpp"
#include "sharing/report/report.hpp"

namespace cpc::client {

/// "account", "user", "cgroup" or "command"
std::string noun_of(const Request& request);
std::string name_of(Algorithm algorithm);

Cell cell_of(const Sum& sum);
Style style_of(const Unit& unit);

/// "2026-12-01 08:00:00 to 2026-12-02 08:00:00"
std::string period_text(const Period& period);
/// "7 days", "90 minutes"
std::string length_text(Duration length);
/// "100%", "99.9%": nearly all is never rounded to all.
std::string coverage_text(double coverage);

/// Why the numbers may say less than they seem to.
std::vector<std::string> notes_on(const Report& report, Duration decay_resolution);

}  // namespace cpc::client
