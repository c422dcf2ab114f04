#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

    /// Writes the NUL that ends a varlink message. Another document may follow.
    JsonWriter& end_message();

    JsonWriter& key(std::string_view name);

    JsonWriter& null() { return verbatim("null"); }
    JsonWriter& boolean(bool value) { return verbatim(value ? "true" : "false"); }
    JsonWriter& integer(std::int64_t value);
    JsonWriter& count(Count value);
    JsonWriter& real(double value);
    /// Bytes that are not UTF-8 become U+FFFD.
    JsonWriter& string(std::string_view bytes);
    /// An array of strings.
    template <class Texts>
    JsonWriter& strings(const Texts& texts) {
        begin_array();
        for (const std::string_view text : texts) {
            string(text);
        }
        return end_array();
    }
    /// Writes a value that is already JSON text.
    JsonWriter& verbatim(std::string_view json);

    /// Writes the member `name`. If `bytes` are not UTF-8, a member `name`_hex follows with the exact bytes.
    JsonWriter& bytes_member(std::string_view name, std::string_view bytes);

    /// Writes the list `name` with the items that are UTF-8. If there are others, the list `name`_hex has
    /// them.
    JsonWriter& bytes_list(std::string_view name, const std::vector<std::string>& items);

    std::string text() const { return buffer_.substr(0, size_); }
    /// Returns the text so far and empties the buffer. Later writes continue the document.
    std::string take();

private:
    /// Writes a comma if one is due, and returns where to write a value of at most `bytes`.
    char* room(std::size_t bytes);
    /// Accepts what was written from room() up to `end`.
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
