#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <numeric>
#include <utility>

#include "base/words.hpp"

namespace cpc {
namespace {

/// How many letters must be added, dropped, replaced or swapped with a neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above;
    for (std::size_t i = 1; i <= from.size(); ++i) {
        const std::vector<std::size_t> two_above = std::exchange(above, row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            row[j] =
                std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

/// The edits that still look like a slip. Short words that begin differently, such as "uid" and "pid", are
/// different words.
std::size_t most_typing_errors(std::string_view typed, std::string_view candidate) {
    const std::size_t length = std::max(typed.size(), candidate.size());
    if (length <= 2 || (length <= 4 && typed.substr(0, 1) != candidate.substr(0, 1))) {
        return 0;
    }
    return length < 9 ? 1 : 2;
}

/// A word as it is compared for a suggestion. An option's dashes would make any two short options look alike.
std::string comparable(std::string_view word) {
    return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size()), 200));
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
    const std::string word = comparable(typed);
    std::size_t nearest = SIZE_MAX;
    const std::string* best = nullptr;
    bool tied = false;
    for (const std::string& candidate : candidates) {
        const std::string other = comparable(candidate);
        const std::size_t distance = edit_distance(word, other);
        if (candidate == typed || distance > most_typing_errors(word, other) || distance > nearest) {
            continue;
        }
        if (distance < nearest) {
            nearest = distance;
            best = &candidate;
            tied = false;
        }
        tied = tied || other != comparable(*best);
    }
    return best == nullptr || tied ? "" : " Did you mean " + quote(*best) + "?";
}

}  // namespace cpc
