// A series in a file. It has no command line, since those hold secrets.
#pragma once

#include "measuring/series.hpp"

namespace cpc::client {

/// Throws Error if `save_baseline` is sure to, so that no runs are wasted.
void expect_savable(const std::string& path);
void save_baseline(const std::string& path, const Series& series);

/// Throws Error for a file that is no baseline, or that is of another kind of host.
Series read_baseline(const std::string& path);

/// Gives the meter the baseline's measures, or those that were `asked` for, and drops the others from the
/// baseline. Throws Error unless each is counted as it was then.
void match_baseline(Meter& meter, const std::vector<std::string>& asked, Series& baseline);

}  // namespace cpc::client
