#include "base/count.hpp"

#include <array>
#include <charconv>

namespace cpc {

std::string to_decimal(Count value) {
    std::array<char, 40> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::optional<Count> parse_count(std::string_view digits) {
    Count value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc{} || end != digits.end()) {
        return std::nullopt;
    }
    return value;
}

}  // namespace cpc
