#pragma once

#include <string>
#include <vector>

#include "pmu/event.hpp"

namespace cpc {

struct CatalogueEntry {
    EventSpec event;
    /// generic, cache, software, clock, native or raw
    std::string kind;
    std::string description;
    std::vector<std::string> aliases;
};

/// The events that have a name on this machine, whether or not they count. With `search`, only those whose
/// name or description contains it, ignoring case, and the event that `search` itself names, such as
/// "r1a8:u". Throws Error if none matches.
std::vector<CatalogueEntry> event_catalogue(const std::string& search = "");

}  // namespace cpc
