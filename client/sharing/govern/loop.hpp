#pragma once

#include "output/printer.hpp"
#include "querying/session/session.hpp"
#include "sharing/govern/plan.hpp"

namespace cpc::client::govern {

struct Settings {
    Endpoint endpoint;
    std::vector<Family> families;
    std::optional<std::string> unit;
    Duration interval{};
    std::optional<std::int64_t> count;
    bool dry_run = false;
    /// Empty to print nothing.
    std::optional<Format> format;
};

/// Governs until a signal or the count ends it. However it returns or throws, it first restores the weights.
void govern(const Settings& settings);

/// Restores the weights that a governor left when it was killed.
void restore();

}  // namespace cpc::client::govern
