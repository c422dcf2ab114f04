// Loops that cause known numbers of hardware events.
#pragma once

#include <cstdint>

#include "pmu/event.hpp"

namespace cpc {

/// `count` is a multiple of ten.
void run_instructions(std::uint64_t count);
/// Takes `count` branches at random, so that about half are predicted wrongly.
void run_random_branches(std::uint64_t count);
/// Makes `count` loads that miss every level of cache.
void run_cache_misses(std::uint64_t count);

/// Runs a little of each, in well under a millisecond.
void run_each_loop();
/// Whether `run_each_loop` must cause the event. Any other may rightly stay at zero.
bool each_loop_causes(const EventSpec& event);

}  // namespace cpc
