#pragma once

#include <string>
#include <vector>

#include "querying/top/feed.hpp"

namespace cpc::client::top {

/// What `cpc why` says of a line's work: for the last minute, or in a replay for the frame. Throws Error.
std::vector<std::string> causes_page(const Endpoint& endpoint, const Feed& feed, const Line& line,
                                     std::string_view by);

}  // namespace cpc::client::top
