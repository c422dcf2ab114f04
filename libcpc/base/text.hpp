#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cpc {

std::string to_hex(std::string_view bytes);
/// Empty unless `digits` are pairs of hex digits.
std::optional<std::string> from_hex(std::string_view digits);

/// `bytes` in double quotes for an error or a log line: printable ASCII as it is, the rest as \xNN.
std::string quote(std::string_view bytes);

/// `text` without the blanks around it.
std::string_view trimmed(std::string_view text);

/// The pieces between separators, without the blanks around them. Empty text has no pieces.
std::vector<std::string> split(std::string_view text, char separator);

/// Returns ` Did you mean "NAME"?`, with its leading space, for the candidate closest to `typed`. Returns
/// an empty string unless exactly one is closest, and near enough to be a typing error.
std::string suggest(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace cpc
