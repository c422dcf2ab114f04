#pragma once

#include "querying/session/table.hpp"

namespace cpc::client {

/// What a table shows for a field of names, by row. Cgroups, pods, units and the like get short names that
/// stay distinct, and a row without the field says why. Empty for a field that is shown as it is.
std::function<Cell(std::size_t row)> short_name_cells(const Table& table, const std::string& field);

}  // namespace cpc::client
