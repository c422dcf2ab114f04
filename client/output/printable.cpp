#include "output/printable.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/text.hpp"

namespace cpc::client {
namespace {

/// The C library calls bidirectional controls printable, but they would reorder the rest of the line.
bool is_bidi_control(wchar_t letter) {
    return letter == 0x061c || letter == 0x200e || letter == 0x200f ||
           (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

Printable shortened(const std::string& text, std::size_t columns) {
    Printable shown = printable(text, columns - 1);
    if (text[shown.text.size()] != ' ') {
        const std::size_t kept = shown.text.find_last_not_of("0123456789.") + 1;
        shown.width -= shown.text.size() - kept;
        shown.text.resize(kept);
    }
    return {shown.text + "…", shown.width + 1};
}

}  // namespace

Printable printable(std::string_view bytes, std::size_t max_columns) {
    if (std::ranges::all_of(bytes, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
        return {std::string(bytes.substr(0, max_columns)), std::min(bytes.size(), max_columns)};
    }
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    Printable shown;
    while (!bytes.empty()) {
        std::mbstate_t state{};
        wchar_t letter = 0;
        const std::size_t size = std::mbrtowc(&letter, bytes.data(), bytes.size(), &state);
        const int width = size == 0 || size > bytes.size() || is_bidi_control(letter) ? -1 : wcwidth(letter);
        if (shown.width + (width < 0 ? 4 : width) > max_columns) {
            break;
        }
        if (width < 0) {
            shown.text += "\\x" + to_hex(bytes.substr(0, 1));
            shown.width += 4;
        } else {
            shown.text += bytes.substr(0, size);
            shown.width += width;
        }
        bytes.remove_prefix(width < 0 ? 1 : size);
    }
    uselocale(previous);
    return shown;
}

std::string fitted(std::string_view bytes, std::size_t columns, Align align) {
    Printable shown = printable(bytes.substr(0, bytes.find_last_not_of(' ') + 1));
    if (shown.width > columns) {
        shown = columns == 0 ? Printable() : shortened(shown.text, columns);
    }
    return std::move(
        shown.text.insert(align == Align::left ? shown.text.size() : 0, columns - shown.width, ' '));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result += text;
}

}  // namespace cpc::client
