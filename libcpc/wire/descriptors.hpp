#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace cpc {

/// A non-blocking send() that also passes up to two descriptors.
ssize_t send_with_descriptors(int socket, std::string_view bytes, const std::vector<Descriptor>& descriptors);

/// A non-blocking recv(). Any descriptors that come with the bytes replace those in `descriptors`.
ssize_t receive_with_descriptors(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors);

}  // namespace cpc
