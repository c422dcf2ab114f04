// The words that a report's table and its page have in common.
#pragma once

#include "output/sheet.hpp"
#include "sharing/report/report.hpp"

namespace cpc::client {

/// "account", or the keys: "user, cgroup"
std::string noun_of(const ReportRequest& request);
std::string name_of(Algorithm algorithm);

/// "7 days", "90 minutes"
std::string length_text(Duration length);

/// "28d00h", or empty if no time is known to be missing.
std::string missing_text(const ReportScope& scope);

/// Why the numbers may say less than they seem to. `steps` has the lines before any limit.
std::vector<std::string> notes_on(const Report& report, const std::vector<Lines>& steps,
                                  Duration decay_resolution);

}  // namespace cpc::client
