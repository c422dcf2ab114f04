#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cpc::client {

struct Printable {
    std::string text;
    std::size_t width = 0;  ///< in a terminal's columns
};

/// `bytes` as UTF-8 that a terminal only shows. Controls, marks that turn the direction of writing and bytes
/// that are not UTF-8 become \xNN.
Printable printable(std::string_view bytes, std::size_t most_columns = SIZE_MAX);

enum class Align { left, right };

/// The same, cut or padded to exactly `columns`.
std::string fitted(std::string_view bytes, std::size_t columns, Align align = Align::left);

/// `text` with every `from` replaced by `to`. An empty `from` replaces nothing.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace cpc::client
