#pragma once

#include <string>
#include <string_view>

namespace cpc::client {

struct Printable {
    std::string text;
    std::size_t width = 0;  ///< in a terminal's columns
};

/// `bytes` as UTF-8 that a terminal only shows. Controls, marks that turn the direction of writing and bytes
/// that are not UTF-8 become \xNN.
Printable printable(std::string_view bytes);

}  // namespace cpc::client
