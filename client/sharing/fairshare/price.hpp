// Chargeback, in whole hundredths of whatever the currency is.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/count.hpp"

namespace cpc::client {

struct Price {
    Count billionths = 0;
    /// The quantity of the unit that `billionths` buys. Empty if the price is for all usage together.
    std::optional<Count> per;
};

/// "1200/total"; "0.04/1h" for a unit that is a time, and "0.02/1T" for any other. Throws Error.
Price parse_price(std::string_view text, bool unit_is_time);

/// The cost of each amount. The costs add up to the cost of the sum, rounded half up, and each is within a
/// hundredth of exact. Leftover hundredths go to the largest remainders, the first on a tie. Throws Error.
std::vector<Count> costs_of(const std::vector<Count>& amounts, const Price& price);

/// "1200.50"
std::string money_text(Count hundredths);

struct Division {
    Count quotient = 0;
    Count remainder = 0;
};

/// a * b / divisor by long multiplication, since the product need not fit in a Count. Throws Error if the
/// quotient does not either.
Division multiply_divide(Count a, Count b, Count divisor);

}  // namespace cpc::client
