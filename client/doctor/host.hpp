#pragma once

#include "doctor/facts.hpp"

namespace cpc::client {

/// `root` is the folder that holds proc and sys.
HostFacts read_host(const std::string& root = "");

}  // namespace cpc::client
