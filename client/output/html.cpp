#include "output/html.hpp"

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
    Html html = trusted("<");
    html.markup_ += tag;
    for (const auto& [name, value] : attributes) {
        html.markup_.append(" ").append(name).append("=\"").append(Html(value).markup_).append("\"");
    }
    html.markup_.append(">").append(content.markup_).append("</").append(tag).append(">");
    return html;
}

}  // namespace cpc::client
