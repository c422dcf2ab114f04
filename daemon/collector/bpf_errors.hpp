// Turns libbpf's failures into errors that name their cause.
#pragma once

#include <string_view>

#include "base/error.hpp"

namespace cpc {

/// Sends libbpf's warnings to the debug log, and remembers whether the verifier has refused a program.
void listen_to_libbpf();
void note_libbpf_warning(std::string_view text);

/// Throws Error if `result`, from libbpf, is negative.
void check_bpf(int result, const char* operation);

}  // namespace cpc
