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

/// The events that have a name on this machine, whether or not they count. `search` keeps those with it in
/// a name or the description, in either case, and adds the event that it spells, such as "r1a8:u".
/// Throws Error if that leaves none.
std::vector<CatalogueEntry> event_catalogue(const std::string& search = "");

}  // namespace cpc
