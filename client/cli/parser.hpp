#pragma once

#include "cli/command.hpp"

namespace cpc::client {

/// The options that may stand before or after any command.
Options global_options(const std::vector<std::string>& formats);

/// Parses the words after argv[0], and returns the action, which may print help. Throws Error at wrong usage.
Action parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace cpc::client
