#include "measuring/statistics.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <functional>
#include <random>

using namespace cpc::client;

TEST_CASE("the interval covers the true ratio at its stated rate") {
    std::mt19937_64 random(18);  // NOLINT(cert-msc51-cpp)
    const auto uniform = [&] { return (static_cast<double>(random() >> 11) + 0.5) / 0x1p53; };
    const std::vector<std::function<double()>> shapes = {
        [&] { return 100 + uniform(); },
        [&] { return 1 - std::log(uniform()); },
        // A tail so long that there is no mean, and a machine that stalls one run in five.
        [&] { return 1 / uniform(); },
        [&] { return 100 + uniform() + (uniform() < 0.2 ? 300 * uniform() : 0); },
    };
    const auto& draw = shapes.at(GENERATE(0, 1, 2, 3));
    const auto [before_runs, after_runs] = GENERATE(table<int, int>({{5, 5}, {20, 20}, {8, 30}}));
    constexpr double truth = 1.05;
    constexpr int trials = 2000;
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
        std::vector<double> before(before_runs);
        std::vector<double> after(after_runs);
        std::ranges::generate(before, draw);
        std::ranges::generate(after, [&] { return truth * draw(); });
        const Ratio ratio = ratio_of(before, after);
        covered += ratio.low <= truth && truth <= ratio.high ? 1 : 0;
    }
    // Three standard errors are 1.5 points. With five runs each, the nearest rate that exists is 96.8%.
    CHECK(covered >= trials * (interval_confidence - 0.015));
    CHECK(covered <= trials * ((before_runs == 5 ? 0.968 : interval_confidence) + 0.018));
}

TEST_CASE("the interval's ends are those of the rank-sum tables") {
    // For five and five, the tables' critical value is 2: the third ratio from each end.
    const std::vector<double> before = {1, 1, 1, 2, 4};
    const std::vector<double> after = {8, 12, 20, 28, 44};
    const Ratio ratio = ratio_of(before, after);
    CHECK(std::tuple(ratio.low, ratio.estimate, ratio.high) == std::tuple(4.0, 12.0, 44.0));
}

TEST_CASE("counts of zero give no false difference") {
    const std::vector<double> none(5, 0);
    CHECK(ratio_of(none, none).high == 1);
    CHECK(std::isinf(ratio_of(none, std::vector<double>(5, 3)).low));
}
