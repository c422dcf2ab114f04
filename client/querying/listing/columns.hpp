#pragma once

#include <string>
#include <vector>

#include "querying/listing/listing.hpp"

namespace cpc::client {

/// Stands for the sum of all rows, in place of a row's number.
inline constexpr std::size_t total_row = SIZE_MAX;

/// Whose each row is, what it counted, and the rates that follow. The cells go by the table's row numbers.
std::vector<Column> columns_of(const Table& table, const Listing& listing);

/// For Sheet::late_columns.
std::vector<Column> late_columns_of(const Table& table, const Listing& listing);

/// Unknown if either amount is, or if `whole` is zero.
Cell quotient(const Amount& part, const Amount& whole);

/// A table's heading for an event or a field.
std::string heading_for(std::string name);

}  // namespace cpc::client
