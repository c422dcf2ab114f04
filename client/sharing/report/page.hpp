#pragma once

#include "sharing/report/report.hpp"

namespace cpc::client {

/// One HTML document, with no script and nothing to fetch.
std::string page_of(const Report& report);

}  // namespace cpc::client
