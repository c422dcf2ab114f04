#pragma once

#include <functional>
#include <string>

#include "export/metrics/listen_address.hpp"

namespace cpc::client {

/// Serves /metrics, and ends the process with status 0 at SIGTERM or SIGINT. Throws Error if it cannot
/// listen. `make_page` may block but must not throw. It runs on another thread, never twice at once, and
/// at most once a second however many ask.
[[noreturn]] void serve_metrics(const ListenAddress& address, std::function<std::string()> make_page);

}  // namespace cpc::client
