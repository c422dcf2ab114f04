#pragma once

#include "measuring/series.hpp"
#include "measuring/statistics.hpp"

namespace cpc::client {

/// The median and the spread of each measure. The sheet refers to `series`.
Sheet sheet_of_series(const Series& series, std::vector<std::string> notes);

/// Two series with the same measures.
struct Comparison {
    /// `apart`: they are from different runs of cpc.
    Comparison(Series first, Series second, std::optional<double> limit, bool apart);

    /// Whether the first measure is shown to be larger in B by more than the limit.
    bool fails() const { return fail_above && ratios.front().low > 1 + *fail_above; }

    Series a, b;
    std::vector<Ratio> ratios;
    std::optional<double> fail_above;  ///< a fraction
};

/// The sheet refers to `comparison`.
Sheet sheet_of_comparison(const Comparison& comparison, std::vector<std::string> notes);

}  // namespace cpc::client
