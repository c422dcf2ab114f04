#pragma once

#include <map>
#include <set>
#include <string>

namespace cpc::client {

/// A short label for each of the names that is too long for a chart, by name. No label is another's, or is
/// one of the names. The names must be UTF-8.
std::map<std::string, std::string> short_labels(const std::set<std::string>& names);

}  // namespace cpc::client
