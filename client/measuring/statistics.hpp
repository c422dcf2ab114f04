// Summaries of samples that assume nothing of their distribution.
#pragma once

#include <span>
#include <vector>

namespace cpc::client {

inline constexpr double interval_confidence = 0.95;
/// With fewer samples on each side, one outlier is an end of the interval.
inline constexpr std::size_t fewest_compared_runs = 5;

/// Interpolates between the two nearest samples. There must be at least one.
double quantile(std::vector<double> samples, double fraction);

/// Any of the three is infinite where only the divisor's samples are zero.
struct Ratio {
    double estimate = 1, low = 1, high = 1;
};

/// The factor by which `after` is larger than `before`: the median of the ratios of all pairs (Hodges and
/// Lehmann), between the two of them that the rank-sum test does not reject (Moses).
Ratio ratio_of(std::span<const double> before, std::span<const double> after);

}  // namespace cpc::client
