#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cpc::client {

struct Printable {
    std::string text;
    std::size_t width = 0;  ///< in a terminal's columns
};

/// `bytes` as UTF-8 that is safe to print on a terminal. Control characters, bidirectional marks and invalid
/// UTF-8 become \xNN.
Printable printable(std::string_view bytes, std::size_t max_columns = SIZE_MAX);

enum class Align { left, right };

/// The printable form of `bytes`, cut or padded to exactly `columns`. Text that is cut ends in an ellipsis,
/// and never in a part of a number, which would read as another number.
std::string fitted(std::string_view bytes, std::size_t columns, Align align = Align::left);

/// `text` with every `from` replaced by `to`. An empty `from` replaces nothing.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace cpc::client
