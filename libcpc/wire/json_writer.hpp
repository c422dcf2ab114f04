#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/count.hpp"

namespace cpc {

/// Whether a JSON string can hold `bytes` unchanged.
bool is_utf8(std::string_view bytes);

/// Writes JSON text straight into a string. A document tree would cost ten times the memory of a long
/// listing, and could not hold a Count.
class JsonWriter {
public:
    JsonWriter& begin_object() { return open('{'); }
    JsonWriter& end_object() { return close('}'); }
    JsonWriter& begin_array() { return open('['); }
    JsonWriter& end_array() { return close(']'); }

    /// Varlink's NUL. Another document may follow.
    JsonWriter& end_message();

    JsonWriter& key(std::string_view name);

    JsonWriter& null() { return verbatim("null"); }
    JsonWriter& boolean(bool value) { return verbatim(value ? "true" : "false"); }
    JsonWriter& integer(std::int64_t value);
    JsonWriter& count(Count value);
    JsonWriter& real(double value);
    /// Bytes that are not UTF-8 become U+FFFD.
    JsonWriter& string(std::string_view bytes);
    /// An array of those.
    template <class Texts>
    JsonWriter& strings(const Texts& texts) {
        begin_array();
        for (const std::string_view text : texts) {
            string(text);
        }
        return end_array();
    }
    /// A value that is JSON text already.
    JsonWriter& verbatim(std::string_view json);

    /// The member `name` with a user's bytes. Where they are not UTF-8, `name`_hex follows and keeps them.
    JsonWriter& bytes_member(std::string_view name, std::string_view bytes);

    std::string text() const { return buffer_.substr(0, size_); }
    /// Hands over the text so far. Writing may go on where it stopped.
    std::string take();

private:
    /// Room for a value of at most `bytes`, after its comma. `commit` takes the end of what was written.
    char* room(std::size_t bytes);
    JsonWriter& commit(const char* end);
    bool plain_string(std::string_view bytes, std::string_view suffix);
    template <class Number>
    JsonWriter& number(Number value);
    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);

    std::string buffer_;
    std::size_t size_ = 0;
    bool after_value_ = false;
};

}  // namespace cpc
