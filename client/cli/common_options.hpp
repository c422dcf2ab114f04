// Readers of the options that mean the same in every command.
#pragma once

#include <optional>
#include <utility>

#include "cli/command.hpp"
#include "output/printer.hpp"

namespace cpc::client {

/// Reads --format.
Format format_of(const Arguments& arguments);
/// Creates or empties the file that --output names. Without that option, the result is standard output.
Output output_of(const Arguments& arguments);
/// Likewise for a command whose operands, if any, are a program to run. Unless a format is asked for, the
/// report then goes to standard error, so that the program's output stays as it is.
Output output_beside_program(const Arguments& arguments);
/// Reads --since and --until.
std::pair<std::optional<WallTime>, std::optional<WallTime>> bounds_of(const Arguments& arguments);

}  // namespace cpc::client
