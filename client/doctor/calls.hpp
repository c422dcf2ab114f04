// Tests which system calls this process may make. Each test runs in a child, which seccomp may kill.
#pragma once

#include "doctor/facts.hpp"

namespace cpc::client {

/// Opens a software event for a whole CPU.
CallFacts try_perf_event_open();
/// Loads an empty tracing program, and attaches it to nothing.
CallFacts try_bpf();

/// Calls `try_events`, unless seccomp would kill this process; then every event is reported as denied.
std::vector<Trial> try_events_safely(const std::vector<EventSpec>& events);

}  // namespace cpc::client
