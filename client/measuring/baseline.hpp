// A series in a file. It has no command line, since those hold secrets.
#pragma once

#include "measuring/series.hpp"

namespace cpc::client {

/// Whether both options are given, and name one file.
bool name_one_file(const Arguments& arguments, const std::string& option, const std::string& other);

/// Throws Error if --save is sure to fail, or --output would overwrite a baseline.
void check_baseline_files(const Arguments& arguments);
void save_baseline(const std::string& path, const Series& series);

/// Throws Error for a file that is no baseline, or that is of another kind of host.
Series read_baseline(const std::string& path);

/// Gives the meter the baseline's measures, or those that were `asked` for, and drops the others from the
/// baseline. Throws Error unless each is counted as it was then.
void match_baseline(Meter& meter, const std::vector<std::string>& asked, Series& baseline);

}  // namespace cpc::client
