#pragma once

#include "cli/command.hpp"

namespace cpc::client {

/// The options that may stand before or after any command.
Options global_options(const std::vector<std::string>& formats);

/// What the words after the program's name ask for, which may be to print help. Throws Error at wrong usage.
Action parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace cpc::client
