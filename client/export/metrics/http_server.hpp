#pragma once

#include <functional>
#include <string>

#include "export/metrics/listen_address.hpp"
#include "export/metrics/scrape_access.hpp"

namespace cpc::client {

/// Serves /metrics, and exits with status 0 at SIGTERM or SIGINT. Throws Error if it cannot listen.
/// `make_page` may block but must not throw. It runs on another thread, one call at a time, and its page is
/// reused for a second.
[[noreturn]] void serve_metrics(const ListenAddress& address, ScrapeAccess access,
                                std::function<std::string()> make_page);

}  // namespace cpc::client
