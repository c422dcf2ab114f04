#pragma once

#include "output/sheet.hpp"
#include "profiling/profile/profiler.hpp"

namespace cpc::client {

/// A sheet with no rows yet: what every form of a profile says above and below them.
Sheet summary_of(const Sampling& sampling, const Profile& profile, Duration elapsed,
                 std::vector<std::string> notes);

/// For --stats.
std::string cache_line(const CacheStats& cache);

}  // namespace cpc::client
