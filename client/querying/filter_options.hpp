// The options that name keys and filters, read as people type them.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "model/query.hpp"

namespace cpc::client {

/// Parses a list of keys such as "Users, cgroup". Throws Error.
Grouping parse_keys(const std::string& list);

Options task_filter_options();
Options core_filter_options();
/// Reads those options into a query that has its keys already. Throws Error.
void read_filters(const Arguments& arguments, Origin origin, Query& query);

}  // namespace cpc::client
