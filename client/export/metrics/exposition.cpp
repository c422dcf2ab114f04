#include "export/metrics/exposition.hpp"

#include <utility>

#include "base/text.hpp"
#include "output/printable.hpp"

namespace cpc::client {
namespace {

std::string with_backslashes(std::string_view text, std::string_view before) {
    std::string escaped;
    for (const char letter : text) {
        if (before.find(letter) != std::string_view::npos) {
            escaped += '\\';
        }
        escaped += letter;
    }
    return escaped;
}

}  // namespace

std::string metric_label(std::string_view name, std::string_view bytes) {
    const std::string shown = printable(bytes).text;
    std::string label = std::string(name) + "=\"" + with_backslashes(shown, "\\\"") + '"';
    if (shown != bytes) {
        label.append(",").append(name).append("_hex=\"").append(to_hex(bytes)).append("\"");
    }
    return label;
}

std::string metric_seconds(Count ns) {
    constexpr Count second = 1'000'000'000;
    return to_decimal(ns / second) + '.' + to_decimal(second + ns % second).substr(1);
}

Exposition& Exposition::family(std::string name, std::string_view help) {
    name_ = std::move(name);
    unwritten_heading_ = "# HELP " + name_ + ' ' + with_backslashes(printable(help).text, "\\") +
                         "\n# TYPE " + name_ + (name_.ends_with("_total") ? " counter\n" : " gauge\n");
    return *this;
}

void Exposition::sample(std::string_view value, std::string_view labels) {
    text_.append(std::exchange(unwritten_heading_, {})).append(name_);
    if (!labels.empty()) {
        text_.append("{").append(labels).append("}");
    }
    text_.append(" ").append(value).append("\n");
}

}  // namespace cpc::client
