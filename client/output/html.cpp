#include "output/html.hpp"

#include <fmt/core.h>

#include "output/printable.hpp"

namespace cpc::client {

Html::Html(const std::string& text) {
    for (const char byte : printable(text).text) {
        if (std::string_view("<>&\"'").find(byte) != std::string_view::npos) {
            markup_ += "&#" + std::to_string(byte) + ';';
        } else {
            markup_ += byte;
        }
    }
}

Html Html::trusted(std::string_view markup) {
    Html html;
    html.markup_ = markup;
    return html;
}

Html Html::element(const char* tag, Attributes attributes, const Html& content) {
    std::string start = tag;
    for (const auto& [name, value] : attributes) {
        start += fmt::format(R"( {}="{}")", name, Html(value).markup_);
    }
    return trusted(fmt::format("<{}>{}</{}>", start, content.markup_, tag));
}

}  // namespace cpc::client
