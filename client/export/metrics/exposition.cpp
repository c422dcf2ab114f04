#include "export/metrics/exposition.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "output/printable.hpp"

namespace cpc::client {

std::string metric_label(std::string_view name, std::string_view bytes) {
    const std::string shown = printable(bytes).text;
    const std::string escaped = replace_all(replace_all(shown, "\\", "\\\\"), "\"", "\\\"");
    return shown == bytes ? fmt::format(R"({}="{}")", name, escaped)
                          : fmt::format(R"({0}="{1}",{0}_hex="{2}")", name, escaped, to_hex(bytes));
}

std::string metric_seconds(Count ns) {
    constexpr Count second = 1'000'000'000;
    return fmt::format("{}.{:09}", ns / second, ns % second);
}

Exposition& Exposition::family(std::string name, std::string_view help) {
    name_ = std::move(name);
    unwritten_heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_,
                                     replace_all(printable(help).text, "\\", "\\\\"),
                                     name_.ends_with("_total") ? "counter" : "gauge");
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
