#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace cpc::client {

/// Markup. Text that is put into it, as content or as an attribute, is escaped on the way in.
class Html {
public:
    using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

    Html() = default;
    // NOLINTBEGIN(google-explicit-constructor): implicit, so that no caller can forget to escape a string.
    Html(const std::string& text);
    Html(const char* text) : Html(std::string(text)) {}
    // NOLINTEND(google-explicit-constructor)

    /// Takes `markup` without escaping it. Never pass text that comes from outside the program.
    static Html trusted(std::string_view markup);
    static Html element(const char* tag, Attributes attributes, const Html& content = {});

    Html& operator+=(const Html& more) {
        markup_ += more.markup_;
        return *this;
    }
    friend Html operator+(Html first, const Html& second) { return first += second; }

    bool empty() const { return markup_.empty(); }
    const std::string& markup() const { return markup_; }

private:
    std::string markup_;
};

inline Html element(const char* tag, const Html& content) {
    return Html::element(tag, {}, content);
}

inline Html element(const char* tag, const std::string& classes, const Html& content) {
    return Html::element(tag, {{"class", classes}}, content);
}

}  // namespace cpc::client
