#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// Creates the directory if need be, and keeps other daemons out of it until the descriptor is closed.
Descriptor lock_state_dir(const std::filesystem::path& directory);

/// Opens the database for writing, at the newest schema. A file that this release cannot use is refused
/// before anything is written to it; with the code `damaged`, if that is why.
Database open_migrated(const std::filesystem::path& file);

/// Renames the database and its side files to a name that is not in use, and returns that.
std::string move_aside(const std::string& file);

}  // namespace cpc
