#pragma once

#include <bitset>
#include <string>

#include "profiling/syscalls/tally.h"

namespace cpc::client {

using CallSet = std::bitset<CPC_CALL_SLOTS>;

std::string call_name(std::size_t slot);

/// From names or numbers with commas between. Throws Error.
CallSet calls_named(const std::string& list);

}  // namespace cpc::client
