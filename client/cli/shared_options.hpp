// The options that several commands take, each beside the function that reads it.
#pragma once

#include "cli/command.hpp"
#include "listing/listing.hpp"
#include "render/printer.hpp"
#include "session/session.hpp"

namespace cpc::client {

/// The kernel cuts a thread's name to this many bytes.
inline constexpr std::size_t longest_name = 15;

/// --socket and --timeout
Endpoint endpoint_of(const Arguments& arguments);
/// --format
Format format_of(const Arguments& arguments);
/// --output, which this creates or empties
Output output_of(const Arguments& arguments);

/// --since and --until
std::pair<std::optional<WallTime>, std::optional<WallTime>> bounds_of(const Arguments& arguments);

Options task_filter_options();
Options core_filter_options();
/// A query with the filters that were given. Throws Error at one that does not go with the grouping.
Query query_of(const Arguments& arguments, cpcq_grouping by);

Options listing_options();
Listing listing_of(const Arguments& arguments, cpcq_grouping by, Listing::Kind kind);

}  // namespace cpc::client
