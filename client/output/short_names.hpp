// Names for people that are short, and still tell things apart.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace cpc::client {

/// The most columns that a name takes in a table, so that the first numbers fit into 80 beside it.
inline constexpr std::size_t table_name_columns = 40;

/// For each thing, the first of its possible names that no other thing ends up with. If there is none, its
/// own key.
std::map<std::string, std::string> unambiguous_names(
    const std::map<std::string, std::vector<std::string>>& choices);

/// A printable short form for each of the names that is wider than `columns`, by name. It has the two ends,
/// and the part that tells the name from others with those ends. No short form is another's, or is one of the
/// names.
std::map<std::string, std::string> shortened_names(const std::set<std::string>& names, std::size_t columns);

}  // namespace cpc::client
