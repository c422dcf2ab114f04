#include "base/count.hpp"

#include <array>
#include <charconv>
#include <cstdint>
#include <limits>

namespace cpc {
namespace {

template <class Number>
std::optional<Count> parse(std::string_view digits) {
    Number value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc{} || end != digits.end()) {
        return std::nullopt;
    }
    return value;
}

}  // namespace

std::string to_decimal(Count value) {
    std::array<char, 40> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::optional<Count> parse_count(std::string_view digits) {
    // Checked 128-bit arithmetic is several times slower, and nearly every count is narrower.
    return digits.size() <= std::numeric_limits<std::uint64_t>::digits10 ? parse<std::uint64_t>(digits)
                                                                         : parse<Count>(digits);
}

}  // namespace cpc
