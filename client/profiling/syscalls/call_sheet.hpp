#pragma once

#include "output/sheet.hpp"
#include "profiling/syscalls/tracer.hpp"

namespace cpc::client {

/// The heading, notes and members of every format. The sheet refers to `trace`.
Sheet summary_of(const Trace& trace, Duration elapsed, std::vector<std::string> notes);

/// A row for each call.
void add_call_rows(Sheet& sheet, const Trace& trace);

/// A line for each bucket, under the call's name.
std::vector<std::string> histogram_lines(const CallStats& stats);

}  // namespace cpc::client
