#include "sharing/fairshare/price.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t max_price_digits = 15;
constexpr std::size_t max_price_decimals = 9;
constexpr Count billionths_in_hundredth = 10'000'000;

std::optional<Count> parse_billionths(std::string_view text) {
    const std::size_t point = std::min(text.find('.'), text.size());
    std::string decimals(text.substr(std::min(point + 1, text.size())));
    if (point > max_price_digits || decimals.size() > max_price_decimals ||
        (point == 0 && decimals.empty())) {
        return std::nullopt;
    }
    decimals.resize(max_price_decimals, '0');
    return parse_count(std::string(text.substr(0, point)) + decimals);
}

/// "500", "1T": in powers of 1,000, as tables show counts.
std::optional<Count> parse_quantity(std::string_view text) {
    const std::size_t prefix = std::string_view("kMGTP").find(text.back());
    const std::size_t zeros = prefix == std::string_view::npos ? 0 : 3 * (prefix + 1);
    const std::string digits = std::string(text.substr(0, text.size() - (zeros != 0 ? 1 : 0)));
    return digits.size() + zeros <= 24 ? parse_count(digits + std::string(zeros, '0')) : std::nullopt;
}

}  // namespace

Division multiply_divide(Count a, Count b, Count divisor) {
    Division sum;
    const auto add = [&](Division more) {
        const bool carry = more.remainder >= divisor - sum.remainder;
        sum.remainder += more.remainder - (carry ? divisor : 0);
        sum.quotient += more.quotient + (carry ? 1 : 0);
        if (sum.quotient >> 126 != 0 || more.quotient >> 126 != 0) {
            throw Error("use the price", "the cost would have more than 35 digits");
        }
    };
    const Division once = {a / divisor, a % divisor};
    for (int bit = 127; bit >= 0; --bit) {
        add(sum);
        if ((b >> bit & 1) != 0) {
            add(once);
        }
    }
    return sum;
}

Price parse_price(std::string_view text, bool unit_is_time) {
    const auto refuse = [&](const std::string& cause) {
        return Error(
            "read the price " + quote(text), cause, 0,
            "Write 1200/total to divide a sum, 0.04/1h with a unit of time, or 0.02/1T with any other.");
    };
    const std::vector<std::string> parts = split(text, '/');
    if (parts.size() != 2 || parts[1].empty()) {
        throw refuse("it does not say what the amount buys");
    }
    const auto billionths = parse_billionths(parts[0]);
    if (!billionths) {
        throw refuse("the amount must be a plain number, of at most 15 digits before its point and 9 after");
    }
    if (parts[1] == "total") {
        return {*billionths};
    }
    const std::string quantity = (parts[1][0] >= 'A' ? "1" : "") + parts[1];
    std::optional<Count> per;
    if (!unit_is_time) {
        per = parse_quantity(quantity);
    } else if (quantity.back() >= 'a') {
        // Only a lower-case suffix is a time. A bare number or "1M" was more likely meant as a count.
        per = parse_duration(quantity).count();
    }
    if (per.value_or(0) == 0) {
        throw refuse(quote(parts[1]) + (unit_is_time
                                            ? " is not a length of time, and the unit is one"
                                            : " is not a count above zero, and the unit is no time"));
    }
    return {*billionths, per};
}

std::vector<Count> costs_of(const std::vector<Count>& amounts, const Price& price) {
    const Count all = std::accumulate(amounts.begin(), amounts.end(), Count{0});
    if (all == 0 && !price.per) {
        throw Error(
            "divide the price", "nothing was charged in this period, or nothing matches the filters", 0,
            "A daemon has no history from before its first start, so try --since today. Without --price, "
            "the report shows what it has.");
    }
    const Count divisor = price.per.value_or(all) * billionths_in_hundredth;
    const Division total = multiply_divide(all, price.billionths, divisor);
    Count left = total.quotient + (total.remainder >= divisor - total.remainder ? 1 : 0);

    std::vector<Count> costs;
    std::vector<Count> remainders;
    for (const Count amount : amounts) {
        const Division exact = multiply_divide(amount, price.billionths, divisor);
        costs.push_back(exact.quotient);
        remainders.push_back(exact.remainder);
        left -= exact.quotient;
    }
    std::vector<std::size_t> order(amounts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order,
                             [&](std::size_t a, std::size_t b) { return remainders[a] > remainders[b]; });
    for (std::size_t place = 0; place < left; ++place) {
        ++costs[order.at(place)];
    }
    return costs;
}

std::string money_text(Count hundredths) {
    return fmt::format("{}.{:02}", hundredths / 100, hundredths % 100);
}

}  // namespace cpc::client
