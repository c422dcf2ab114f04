#include "base/units.hpp"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace cpc {
namespace {

struct Unit {
    std::string_view spellings;
    std::uint64_t size;
};

/// Removes the leading characters of `text` that are among `wanted`, and returns them.
std::string take(std::string_view& text, std::string_view wanted) {
    const std::string_view taken = text.substr(0, text.find_first_not_of(wanted));
    text.remove_prefix(taken.size());
    return std::string(taken);
}

/// The sum of lower-case terms such as "1.5h", in integers so that nothing is rounded on the way.
std::optional<std::int64_t> sum_terms(std::string_view text, std::initializer_list<Unit> units,
                                      std::uint64_t bare_size) {
    constexpr std::string_view digits = "0123456789";
    constexpr std::size_t most_digits = 20;
    Count sum = 0;
    bool first = true;
    take(text, " ");
    do {
        std::string number = take(text, digits);
        const std::string fraction = take(text, ".") == "." ? take(text, digits) : "";
        number += fraction;
        take(text, " ");
        const std::string spelling = take(text, "abcdefghijklmnopqrstuvwxyz");
        take(text, " ");

        std::uint64_t size = spelling.empty() && first && text.empty() ? bare_size : 0;
        for (const Unit& unit : units) {
            const auto spellings = split(unit.spellings, ' ');
            if (std::ranges::find(spellings, spelling) != spellings.end()) {
                size = unit.size;
            }
        }
        if (size == 0 || number.empty() || number.size() > most_digits) {
            return std::nullopt;
        }
        Count term = *parse_count(number) * size;
        for (std::size_t place = 0; place < fraction.size(); ++place) {
            term /= 10;
        }
        sum += term;
        if (sum > std::numeric_limits<std::int64_t>::max()) {
            return std::nullopt;
        }
        first = false;
    } while (!text.empty());
    return static_cast<std::int64_t>(sum);
}

}  // namespace

bool may_mean_months(std::string_view text) {
    std::string previous;
    while (!text.empty()) {
        take(text, "0123456789. ");
        const std::string_view unit = text.substr(0, text.find_first_of("0123456789. "));
        if (unit == "M" && !previous.starts_with('h')) {
            return true;
        }
        previous = lower_case(unit);
        text.remove_prefix(unit.size());
    }
    return false;
}

Duration parse_duration(std::string_view text) {
    constexpr std::uint64_t second = 1'000'000'000;
    constexpr std::uint64_t day = 86'400 * second;
    const auto nanoseconds = sum_terms(lower_case(text),
                                       {{"ns", 1},
                                        {"us", 1'000},
                                        {"ms", 1'000'000},
                                        {"s sec secs second seconds", second},
                                        {"m min mins minute minutes", 60 * second},
                                        {"h hr hrs hour hours", 3'600 * second},
                                        {"d day days", day},
                                        {"w week weeks", 7 * day},
                                        {"y year years", 365 * day}},
                                       second);
    if (!nanoseconds) {
        throw Error("read " + quote(text), "it is not a duration of at most 292 years", 0,
                    "Write it like 500ms, 10s, 5m, 1h30m or 7d.");
    }
    if (may_mean_months(text)) {
        throw Error("read " + quote(text), "M could be minutes or months", 0,
                    "Write min for minutes, or days, such as 30d, for months.");
    }
    return Duration(*nanoseconds);
}

std::uint64_t parse_bytes(std::string_view text) {
    const auto bytes = sum_terms(lower_case(text),
                                 {{"b", 1},
                                  {"k kb ki kib", 1ULL << 10},
                                  {"m mb mi mib", 1ULL << 20},
                                  {"g gb gi gib", 1ULL << 30},
                                  {"t tb ti tib", 1ULL << 40}},
                                 1);
    if (!bytes) {
        throw Error("read " + quote(text), "it is not a size", 0, "Write it like 500M or 2G.");
    }
    return *bytes;
}

}  // namespace cpc
