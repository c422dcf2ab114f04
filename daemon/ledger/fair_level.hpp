#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cpc {

/// How much each of several users may keep so that all together keep at most `room`. Only those who have more
/// than the result lose anything, so the heaviest go first. SIZE_MAX if everything fits.
inline std::size_t fair_level(std::vector<std::size_t> demands, std::size_t room) {
    std::ranges::sort(demands);
    for (std::size_t served = 0; served < demands.size(); room -= demands[served++]) {
        if (const std::size_t share = room / (demands.size() - served); demands[served] > share) {
            return share;
        }
    }
    return SIZE_MAX;
}

/// The same, for a map from users to their demands.
template <class Map>
std::size_t fair_level_of(const Map& demands, std::size_t room) {
    std::vector<std::size_t> values;
    values.reserve(demands.size());
    for (const auto& [user, demand] : demands) {
        values.push_back(demand);
    }
    return fair_level(std::move(values), room);
}

}  // namespace cpc
