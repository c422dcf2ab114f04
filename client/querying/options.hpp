// The options that several commands take, each beside the function that reads it.
#pragma once

#include "cli/common_options.hpp"
#include "querying/listing/listing.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// --socket and --timeout
Endpoint endpoint_of(const Arguments& arguments);

Options task_filter_options();
Options core_filter_options();
/// A query with the filters that were given. Throws Error at one that does not go with the grouping.
Query query_of(const Arguments& arguments, cpcq_grouping by);

Options listing_options();
Listing listing_of(const Arguments& arguments, cpcq_grouping by, Listing::Kind kind);

}  // namespace cpc::client
