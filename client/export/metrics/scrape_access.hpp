// Who may read the page. It has every user's counts, so the rule is that of the daemon's socket.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cpc::client {

struct ScrapeAccess {
    bool everyone = false;
    std::optional<std::string> token;

    /// Why the peer of a TCP socket may not read the page; empty if it may. `authorization` is the value of
    /// the request's header of that name.
    std::optional<std::string> refusal(int socket, std::string_view authorization) const;
};

/// The token in `file`, or else in systemd's credential cpc-metrics.token if there is one. Throws Error.
std::optional<std::string> read_scrape_token(std::optional<std::string> file);

}  // namespace cpc::client
