#include "ledger/layout.hpp"

#include <algorithm>
#include <string_view>

namespace cpc {
namespace {

/// No event's name can begin like this.
constexpr std::string_view charged_prefix = "charged:";

}  // namespace

std::string charged_name(const std::string& event) {
    return std::string(charged_prefix) + event;
}

std::optional<std::size_t> find_column(const Layout& layout, const std::string& name) {
    auto found = std::find(layout.begin(), layout.end(), name);
    if (found == layout.end() && name.starts_with(charged_prefix)) {
        found = std::find(layout.begin(), layout.end(), name.substr(charged_prefix.size()));
    }
    return found != layout.end() ? std::optional<std::size_t>(found - layout.begin()) : std::nullopt;
}

Events events_in(const Layout& layout) {
    Events events;
    for (std::size_t column = 0; column < layout.size(); ++column) {
        if (const std::string& name = layout[column]; !name.starts_with(charged_prefix)) {
            events.push_back({name, column, find_column(layout, charged_name(name)).value_or(column)});
        }
    }
    return events;
}

}  // namespace cpc
