#include "output/sparkline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace cpc::client {

std::string sparkline(const std::vector<std::optional<double>>& values, double top) {
    constexpr std::array<const char*, 9> blocks = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (top == 0 && !values.empty()) {
        top = std::ranges::max_element(values)->value_or(0);
    }
    std::string line;
    for (const std::optional<double>& value : values) {
        // Rounded up, so that only zero looks like zero.
        const double height = value > 0 ? std::ceil(8 * std::min(*value / top, 1.0)) : 0;
        line += value ? blocks.at(static_cast<std::size_t>(height)) : " ";
    }
    return line;
}

}  // namespace cpc::client
