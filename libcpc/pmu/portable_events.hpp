// The events that the kernel itself names. They need no table for the CPU, so they work on any model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cpc {

struct PortableEvent {
    std::string name;
    std::uint32_t type = 0;
    std::uint64_t config = 0;
    std::string description;
    /// The other names worth showing. Cache events have many more spellings.
    std::vector<std::string> aliases;
};

/// Generic, cache and software events, in that order.
const std::vector<PortableEvent>& portable_events();

/// Finds an event by any of its spellings. Null if there is none.
const PortableEvent* find_portable_event(const std::string& name);

}  // namespace cpc
