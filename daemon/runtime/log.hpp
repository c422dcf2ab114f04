#pragma once

#include <string_view>

/// The daemon's log, on standard error. Safe from any thread.
namespace cpc::log {

/// `level` is debug, info, warning or error. Throws Error for any other.
void start(std::string_view level);

void debug(std::string_view text);
void info(std::string_view text);
void warning(std::string_view text);
void error(std::string_view text);

}  // namespace cpc::log
