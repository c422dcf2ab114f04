#pragma once

#include <memory>

#include "listing/rows.hpp"

namespace cpc::client {

/// Who each row is, what it counted, and the rates that follow from that.
std::vector<Column> columns_of(const std::shared_ptr<const Rows>& rows, const Listing& listing);

/// How a table shows counts of the event.
Style style_of(std::string_view event);

}  // namespace cpc::client
