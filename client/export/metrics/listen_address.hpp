#pragma once

#include <cstdint>
#include <string>

namespace cpc::client {

struct ListenAddress {
    std::string ip;
    /// 0 lets the kernel choose a free port.
    std::uint16_t port = 0;

    /// "127.0.0.1:9752" or "[::1]:9752"
    std::string text() const;
};

/// Parses "IP:PORT" or "[IP]:PORT". "localhost" or no host means 127.0.0.1. Throws Error.
ListenAddress parse_listen_address(const std::string& text);

}  // namespace cpc::client
