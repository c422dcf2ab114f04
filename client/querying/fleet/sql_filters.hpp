#pragma once

#include <optional>
#include <string>

#include "model/filter.hpp"

namespace cpc::client {

/// A condition on cpc.usage that passes the same work as the filter, and also work that has lost the
/// filter's key or was shipped without it. Empty if the table has no column for one of the filter's fields.
std::optional<std::string> sql_condition(const Filter& filter);

}  // namespace cpc::client
