#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace cpc {

/// As send(), with up to two descriptors. It does not wait.
ssize_t send_with_descriptors(int socket, std::string_view bytes, const std::vector<Descriptor>& descriptors);

/// As recv(). It does not wait. Any descriptors that come with the bytes replace those in `descriptors`.
ssize_t receive_with_descriptors(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors);

}  // namespace cpc
