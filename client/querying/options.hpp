// The options of the commands that ask for counts, each beside the function that reads it.
#pragma once

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "querying/filter_options.hpp"
#include "querying/listing/listing.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// Reads --socket and --timeout.
Endpoint endpoint_of(const Arguments& arguments);

/// --by, --depth, --since and --until. `default_keys` is for the help.
Options history_options(const std::string& default_keys);
/// Reads those, the filters, --limit and --step. Throws Error if they do not go together for that origin.
Query query_of(const Arguments& arguments, const Grouping& default_keys, Origin origin);
/// Whether the query leaves out any work.
bool is_filtered(const Query& query);
/// Like "user=33 and cgroup=/a or below", for a query that `query_of` made.
std::string filters_text(const Query& query);

/// --limit and --charged
Options listing_options();
Listing listing_of(const Arguments& arguments, Listing::Kind kind);

}  // namespace cpc::client
