#pragma once

#include "output/sheet.hpp"
#include "profiling/profile/profiler.hpp"

namespace cpc::client {

/// A sheet without rows: the heading, notes and JSON members that every form of a profile has.
Sheet summary_of(const SamplingOptions& sampling, const Profile& profile, Duration elapsed,
                 std::vector<std::string> notes);

/// The line that --stats prints.
std::string cache_line(const CacheStats& cache);

}  // namespace cpc::client
