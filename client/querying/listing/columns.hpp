#pragma once

#include <memory>

#include "querying/listing/rows.hpp"

namespace cpc::client {

/// Who each row is, what it counted, and the rates that follow from that.
std::vector<Column> columns_of(const std::shared_ptr<const Rows>& rows, const Listing& listing);

Cell amount_cell(const Amount& amount);
/// Unknown if either is, or if `whole` is zero.
Cell quotient(const Amount& part, const Amount& whole);
std::string event_heading(std::string event);

/// How a table shows counts of the event.
Style style_of(std::string_view event);

}  // namespace cpc::client
