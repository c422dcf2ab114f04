#pragma once

#include "model/query.hpp"

namespace cpc::client {

/// Throws an Error, with the reason, if no work could ever pass the query's filters.
void refuse_impossible_filters(const Query& query);

}  // namespace cpc::client
