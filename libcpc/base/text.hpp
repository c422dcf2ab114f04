#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cpc {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

/// `bytes` in double quotes for an error or a log line: printable ASCII as it is, the rest as \xNN.
std::string quote(std::string_view bytes);

/// The pieces between separators, without the blanks around them. Empty text has no pieces.
std::vector<std::string> split(std::string_view text, char separator);

/// ` Did you mean "NAME"?` for the candidate within a few typing errors of `typed`; else empty.
std::string suggest(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace cpc
