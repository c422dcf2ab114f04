#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ledger/counts.hpp"

namespace cpc {

/// The name of the column that holds what was charged of `event`.
std::string charged_name(const std::string& event);

/// Where a layout has the column. Without a charged column of its own, an event is charged in full.
std::optional<std::size_t> find_column(const Layout& layout, const std::string& name);

/// Clients know of events, each with a raw and a charged count, and not of columns.
struct EventColumns {
    std::string name;
    std::size_t raw = 0;
    std::size_t charged = 0;
};

using Events = std::vector<EventColumns>;

Events events_in(const Layout& layout);

}  // namespace cpc
