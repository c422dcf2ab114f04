#include "measuring/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cpc::client {

double quantile(std::vector<double> samples, double fraction) {
    std::ranges::sort(samples);
    const double place = fraction * static_cast<double>(samples.size() - 1);
    return std::lerp(samples[static_cast<std::size_t>(place)],
                     samples[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
}

Ratio ratio_of(std::span<const double> before, std::span<const double> after) {
    std::vector<double> ratios;
    ratios.reserve(before.size() * after.size());
    for (const double divisor : before) {
        for (const double value : after) {
            ratios.push_back(value == divisor ? 1
                             : divisor == 0   ? std::numeric_limits<double>::infinity()
                                              : value / divisor);
        }
    }
    std::ranges::sort(ratios);
    // The rank sum is close to normal from five samples on. Ties only make the interval safer.
    constexpr double deviations = 1.959964;
    const auto pairs = static_cast<double>(ratios.size());
    const double deviation = std::sqrt(pairs * static_cast<double>(before.size() + after.size() + 1) / 12);
    const auto outside = static_cast<std::size_t>(std::max(0.0, pairs / 2 - deviations * deviation - 0.5));
    const std::size_t last = ratios.size() - 1;
    return {(ratios[last / 2] + ratios[(last + 1) / 2]) / 2, ratios[outside], ratios[last - outside]};
}

}  // namespace cpc::client
