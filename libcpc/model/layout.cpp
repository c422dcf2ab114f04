#include "model/layout.hpp"

#include <algorithm>
#include <string_view>

namespace cpc {
namespace {

/// No event's name can begin like this.
constexpr std::string_view charged_prefix = "charged:";

}  // namespace

Layout builtin_layout() {
    Layout layout;
    for (std::size_t column = 0; column < builtin_columns; ++column) {
        layout.emplace_back(quantities.at(column).name);
    }
    return layout;
}

std::string charged_name(const std::string& quantity) {
    return std::string(charged_prefix) + quantity;
}

std::optional<std::size_t> find_column(const Layout& layout, const std::string& name) {
    auto found = std::ranges::find(layout, name);
    if (found == layout.end() && name.starts_with(charged_prefix)) {
        found = std::ranges::find(layout, name.substr(charged_prefix.size()));
    }
    return found != layout.end() ? std::optional<std::size_t>(found - layout.begin()) : std::nullopt;
}

Quantities quantities_in(const Layout& layout) {
    Quantities found;
    for (std::size_t column = 0; column < layout.size(); ++column) {
        if (const std::string& name = layout[column]; !name.starts_with(charged_prefix)) {
            found.push_back({name, column, find_column(layout, charged_name(name)).value_or(column)});
        }
    }
    std::ranges::stable_sort(found, {}, [](const QuantityColumns& each) { return is_side_time(each.name); });
    return found;
}

}  // namespace cpc
