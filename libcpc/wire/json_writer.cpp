#include "wire/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"

namespace cpc {
namespace {

bool needs_no_escape(std::string_view bytes) {
    return std::all_of(bytes.begin(), bytes.end(),
                       [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; });
}

/// All ASCII, so that no control character reaches a terminal that the JSON is printed on.
std::string literal(std::string_view bytes, nlohmann::json::error_handler_t invalid) {
    return nlohmann::json(bytes).dump(-1, ' ', true, invalid);
}

template <class Number>
JsonWriter& write_number(JsonWriter& writer, Number value) {
    std::array<char, 40> digits{};
    return writer.verbatim({digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
    string(name);
    text_ += ':';
    after_value_ = false;
    return *this;
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
    return write_number(*this, value);
}

JsonWriter& JsonWriter::count(Count value) {
    // 128-bit division is a library call, and nearly every count is narrower.
    return value >> 64 == 0 ? write_number(*this, static_cast<std::uint64_t>(value))
                            : write_number(*this, value);
}

JsonWriter& JsonWriter::real(double value) {
    return std::isfinite(value) ? write_number(*this, value) : null();
}

JsonWriter& JsonWriter::string(std::string_view bytes) {
    if (!needs_no_escape(bytes)) {
        return verbatim(literal(bytes, nlohmann::json::error_handler_t::replace));
    }
    verbatim("\"");
    text_ += bytes;
    text_ += '"';
    return *this;
}

JsonWriter& JsonWriter::verbatim(std::string_view json) {
    if (std::exchange(after_value_, true)) {
        text_ += ',';
    }
    text_ += json;
    return *this;
}

JsonWriter& JsonWriter::bytes_member(std::string_view name, std::string_view bytes) {
    key(name).string(bytes);
    if (!needs_no_escape(bytes) &&
        !text_.ends_with(literal(bytes, nlohmann::json::error_handler_t::ignore))) {
        key(std::string(name) + "_hex").string(to_hex(bytes));
    }
    return *this;
}

std::string JsonWriter::take() {
    return std::exchange(text_, {});
}

JsonWriter& JsonWriter::open(char bracket) {
    verbatim({&bracket, 1});
    after_value_ = false;
    return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
    text_ += bracket;
    after_value_ = true;
    return *this;
}

}  // namespace cpc
