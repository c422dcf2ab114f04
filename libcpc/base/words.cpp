#include "base/words.hpp"

#include <algorithm>

namespace cpc {
namespace {

std::string plural_of(const std::string& word) {
    return word + (word.ends_with('s') || word.ends_with("ch") ? "es" : "s");
}

}  // namespace

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

std::optional<std::string> choice_spelled(std::string_view typed, const std::vector<std::string>& choices) {
    const std::string word = lower_case(typed);
    auto found = std::ranges::find(choices, word);
    if (found == choices.end()) {
        found = std::ranges::find_if(choices, [&](const std::string& choice) {
            return plural_of(choice) == word || plural_of(word) == choice;
        });
    }
    return found != choices.end() ? std::optional(*found) : std::nullopt;
}

std::vector<std::string> list_items(std::string_view list) {
    constexpr std::string_view separators = ", \t\r\n";
    std::vector<std::string> items;
    for (std::size_t start = list.find_first_not_of(separators); start != std::string_view::npos;) {
        const std::size_t end = list.find_first_of(separators, start);
        items.emplace_back(list.substr(start, end - start));
        start = list.find_first_not_of(separators, end);
    }
    return items;
}

}  // namespace cpc
