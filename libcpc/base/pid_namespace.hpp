#pragma once

#include <cstdint>

namespace cpc {

/// The inode number of this process's pid namespace. Throws Error.
std::uint32_t own_pid_namespace();

/// The same, but 0 in the machine's first namespace, where the kernel's numbers need no translating.
std::uint32_t nested_pid_namespace();

}  // namespace cpc
