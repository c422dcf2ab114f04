#pragma once

#include <bitset>
#include <string>

#include "profiling/syscalls/bpf_shared.h"

namespace cpc::client {

using CallSet = std::bitset<CPC_CALL_SLOTS>;

std::string call_name(std::size_t slot);

/// Parses a comma-separated list of system call names or numbers. Throws Error.
CallSet calls_named(const std::string& list);

}  // namespace cpc::client
