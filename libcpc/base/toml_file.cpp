#include "base/toml_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/user_file.hpp"

namespace cpc {
namespace {

/// Room for a shares file's 10,000 accounts, at 400 bytes each.
constexpr std::size_t most_toml_kib = 4096;
constexpr std::size_t most_toml_levels = 16;

/// The position of the last byte of the string that begins at `start`, or the text's size if it has no end.
std::size_t end_of_string(std::string_view text, std::size_t start) {
    const char mark = text[start];
    const std::string triple(3, mark);
    const std::string closing = text.substr(start).starts_with(triple) ? triple : std::string(1, mark);
    for (std::size_t at = start + closing.size(); at < text.size(); ++at) {
        if (mark == '"' && text[at] == '\\') {
            ++at;
        } else if (text.substr(at).starts_with(closing)) {
            // A string in triple quotes may itself end in quotes.
            return closing == triple ? std::min(text.find_first_not_of(mark, at), text.size()) - 1 : at;
        }
    }
    return text.size();
}

/// toml++ recurses once for each part of a dotted key, without a limit, so a long key would overflow the
/// stack. Text that is not TOML may be misread here, but toml++ stops at the first such place.
void check_nesting(std::string_view text, const std::string& path) {
    std::size_t key_parts = 1;
    std::size_t open_brackets = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        if (byte == '"' || byte == '\'') {
            at = end_of_string(text, at);
        } else if (byte == '#') {
            at = std::min(text.find('\n', at), text.size()) - 1;
        } else if (byte == '.') {
            ++key_parts;
        } else if (byte == '=' || byte == ',' || byte == '\n') {
            key_parts = 1;
        } else if (byte == '[' || byte == '{') {
            ++open_brackets;
        } else if ((byte == ']' || byte == '}') && open_brackets > 0) {
            --open_brackets;
        }
        if (std::max(key_parts, open_brackets) > most_toml_levels) {
            const std::string limit = std::to_string(most_toml_levels);
            throw Error("read it as TOML", key_parts > most_toml_levels
                                               ? "a key has more than " + limit + " parts"
                                               : "lists and tables are nested more than " + limit + " deep")
                .within(path + ":" + std::to_string(1 + std::ranges::count(text.substr(0, at), '\n')));
        }
    }
}

}  // namespace

std::string read_toml_text(const std::string& path, const std::string& what) {
    return read_user_file(path, what, most_toml_kib);
}

toml::table parse_toml(std::string_view text, const std::string& path) {
    check_nesting(text, path);
    try {
        return toml::parse(std::string(text) + (text.ends_with('\n') ? "" : "\n"));
    } catch (const toml::parse_error& error) {
        throw Error("read it as TOML", std::string(error.description()), 0,
                    "Names, and values such as \"7d\", need their quotes.")
            .within(path + ":" + std::to_string(error.source().begin.line));
    }
}

}  // namespace cpc
