#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/counts.hpp"

namespace cpc {

/// The name of each column of a Counts: the built-in quantities, then the configured events, then any
/// columns of charges.
using Layout = std::vector<std::string>;

/// What a host's generic events count on its CPU.
struct Meanings {
    std::string processor;
    std::map<std::string, std::string> by_event;
};

/// The columns with which every layout begins.
Layout builtin_layout();

/// The name of the column that holds the charge for `quantity`.
std::string charged_name(const std::string& quantity);

/// The index of the column `name`. A quantity without a column of charges is charged in full, so its charge
/// is found in its raw column.
std::optional<std::size_t> find_column(const Layout& layout, const std::string& name);

/// Where a layout has the raw count and the charge of one quantity.
struct QuantityColumns {
    std::string name;
    std::size_t raw = 0;
    std::size_t charged = 0;
};

using Quantities = std::vector<QuantityColumns>;

/// In the order of answers, in which the configured events follow `migrations`, and the side times come last.
Quantities quantities_in(const Layout& layout);

}  // namespace cpc
