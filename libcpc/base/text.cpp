#include "base/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

namespace cpc {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[i - 1]));
            const std::size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (same ? 0 : 1)});
            diagonal = std::exchange(row[i], best);
        }
    }
    return row.back();
}

}  // namespace

std::string to_hex(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : bytes) {
        text += digits[byte >> 4];
        text += digits[byte & 15];
    }
    return text;
}

std::optional<std::string> from_hex(std::string_view digits) {
    if (digits.size() % 2 != 0) {
        return std::nullopt;
    }
    std::string bytes;
    for (const char* pair = digits.begin(); pair != digits.end(); pair += 2) {
        unsigned char byte = 0;
        if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
            return std::nullopt;
        }
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

std::string quote(std::string_view bytes) {
    std::string text = "\"";
    for (const char& byte : bytes) {
        text += byte >= ' ' && byte <= '~' ? std::string(1, byte) : "\\x" + to_hex({&byte, 1});
    }
    return text + '"';
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        pieces.emplace_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return pieces;
}

std::string suggest(std::string_view typed, const std::vector<std::string>& candidates) {
    std::string advice;
    std::size_t nearest = std::clamp<std::size_t>(typed.size() / 3, 2, 4) + 1;
    for (const std::string& candidate : candidates) {
        if (const std::size_t distance = edit_distance(typed.substr(0, 200), candidate); distance < nearest) {
            nearest = distance;
            advice = " Did you mean " + quote(candidate) + "?";
        }
    }
    return advice;
}

}  // namespace cpc
