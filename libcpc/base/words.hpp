// Words as people type them: in any letter case, singular or plural, and in lists.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cpc {

/// Changes only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// The choice that `typed` spells, in any letter case and in the singular or plural. Choices are lower case.
std::optional<std::string> choice_spelled(std::string_view typed, const std::vector<std::string>& choices);

/// The items of a list with commas, blanks or line ends between them. No item is empty.
std::vector<std::string> list_items(std::string_view list);

}  // namespace cpc
