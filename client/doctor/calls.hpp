// Asks the kernel what it lets this process do. The first to call is a child, which a filter may kill.
#pragma once

#include "doctor/facts.hpp"

namespace cpc::client {

/// Opens a software event for a whole CPU.
CallFacts try_perf_event_open();
/// Loads an empty tracing program, and attaches it to nothing.
CallFacts try_bpf();

/// As `try_events`, where no filter would kill this process for it.
std::vector<Trial> try_events_safely(const std::vector<EventSpec>& events);

}  // namespace cpc::client
