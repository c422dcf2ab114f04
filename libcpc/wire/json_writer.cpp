#include "wire/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace cpc {
namespace {

constexpr std::array<bool, 256> needs_escape = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
        table[byte] = byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
    }
    return table;
}();

/// `bytes` as a JSON string in printable ASCII, so that printing the JSON cannot control a terminal.
std::string literal(std::string_view bytes,
                    nlohmann::json::error_handler_t invalid = nlohmann::json::error_handler_t::replace) {
    return nlohmann::json(bytes).dump(-1, ' ', true, invalid);
}

}  // namespace

bool is_utf8(std::string_view bytes) {
    return literal(bytes) == literal(bytes, nlohmann::json::error_handler_t::ignore);
}

// A long listing has half a million short tokens, so each costs one size check and no call to append().
inline char* JsonWriter::room(std::size_t bytes) {
    if (size_ + bytes + 1 > buffer_.size()) {
        buffer_.resize(2 * (size_ + bytes + 1));
    }
    buffer_[size_] = ',';
    return buffer_.data() + size_ + (after_value_ ? 1 : 0);
}

inline JsonWriter& JsonWriter::commit(const char* end) {
    size_ = end - buffer_.data();
    after_value_ = true;
    return *this;
}

/// Writes a quote, `bytes` and `suffix`. Returns false, having written nothing, if a byte needs escaping.
inline bool JsonWriter::plain_string(std::string_view bytes, std::string_view suffix) {
    char* next = room(bytes.size() + suffix.size() + 1);
    *next++ = '"';
    bool escape = false;
    for (const char byte : bytes) {
        escape |= needs_escape[static_cast<unsigned char>(byte)];
        *next++ = byte;
    }
    if (!escape) {
        commit(std::copy(suffix.begin(), suffix.end(), next));
    }
    return !escape;
}

template <class Number>
JsonWriter& JsonWriter::number(Number value) {
    constexpr std::size_t most_digits = 40;
    char* first = room(most_digits);
    return commit(std::to_chars(first, first + most_digits, value).ptr);
}

JsonWriter& JsonWriter::key(std::string_view name) {
    if (!plain_string(name, "\":")) {
        verbatim(literal(name) + ':');
    }
    after_value_ = false;
    return *this;
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
    return number(value);
}

JsonWriter& JsonWriter::count(Count value) {
    // 128-bit division is a library call, and nearly every count is narrower.
    return value >> 64 == 0 ? number(static_cast<std::uint64_t>(value)) : number(value);
}

JsonWriter& JsonWriter::real(double value) {
    return std::isfinite(value) ? number(value) : null();
}

JsonWriter& JsonWriter::string(std::string_view bytes) {
    return plain_string(bytes, "\"") ? *this : verbatim(literal(bytes));
}

JsonWriter& JsonWriter::verbatim(std::string_view json) {
    return commit(std::copy(json.begin(), json.end(), room(json.size())));
}

JsonWriter& JsonWriter::bytes_member(std::string_view name, std::string_view bytes) {
    if (!key(name).plain_string(bytes, "\"")) {
        verbatim(literal(bytes));
        if (!is_utf8(bytes)) {
            key(std::string(name) + "_hex").string(to_hex(bytes));
        }
    }
    return *this;
}

JsonWriter& JsonWriter::bytes_list(std::string_view name, const std::vector<std::string>& items) {
    std::vector<std::string> hex;
    key(name).begin_array();
    for (const std::string& item : items) {
        if (is_utf8(item)) {
            string(item);
        } else {
            hex.push_back(to_hex(item));
        }
    }
    end_array();
    return hex.empty() ? *this : key(std::string(name) + "_hex").strings(hex);
}

std::string JsonWriter::take() {
    std::string taken = text();
    size_ = 0;
    return taken;
}

JsonWriter& JsonWriter::open(char bracket) {
    verbatim({&bracket, 1});
    after_value_ = false;
    return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
    after_value_ = false;
    return verbatim({&bracket, 1});
}

JsonWriter& JsonWriter::end_message() {
    close('\0');
    after_value_ = false;
    return *this;
}

}  // namespace cpc
