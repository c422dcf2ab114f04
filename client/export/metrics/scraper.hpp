#pragma once

#include <string>

#include "querying/session/session.hpp"

namespace cpc::client {

/// Makes the page of metrics. Each scrape has a new connection, so a restarted daemon is found.
class Scraper {
public:
    /// `limit` is the most users, or cgroups, that a family names.
    Scraper(Endpoint endpoint, std::size_t limit, std::string ship_directory)
        : endpoint_(std::move(endpoint)), limit_(limit), ship_directory_(std::move(ship_directory)) {}

    /// Throws Error.
    std::string page() const;
    /// After a failure the page has only `cpc_up 0`. The cause goes to standard error when it changes.
    std::string page_or_down();

private:
    Endpoint endpoint_;
    std::size_t limit_;
    std::string ship_directory_;
    std::string failure_;
};

}  // namespace cpc::client
