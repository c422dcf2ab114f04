#pragma once

#include <cstddef>
#include <string>

namespace cpc {

/// All of a file that a user has named, which may be a pipe or a device that never ends. `what` is like "the
/// shares file". Throws Error if the file cannot be read, or has more than `most_kib` KiB.
std::string read_user_file(const std::string& path, const std::string& what, std::size_t most_kib);

}  // namespace cpc
