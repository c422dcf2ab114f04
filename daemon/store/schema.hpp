#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// Creates the directory if it is missing, and locks other daemons out until the descriptor is closed.
Descriptor lock_state_dir(const std::filesystem::path& directory);

/// Opens the database for writing, and migrates it to the newest schema. A foreign, newer or damaged file is
/// refused before anything is written to it. For a damaged file the Error has the code `damaged`.
Database open_migrated(const std::filesystem::path& file);

}  // namespace cpc
