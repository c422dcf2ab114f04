#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/count.hpp"

namespace cpc {

/// Writes JSON text straight into a string. A document tree would cost ten times the memory of a long
/// listing, and could not hold a Count.
class JsonWriter {
public:
    JsonWriter& begin_object() { return open('{'); }
    JsonWriter& end_object() { return close('}'); }
    JsonWriter& begin_array() { return open('['); }
    JsonWriter& end_array() { return close(']'); }

    JsonWriter& key(std::string_view name);

    JsonWriter& null() { return verbatim("null"); }
    JsonWriter& boolean(bool value) { return verbatim(value ? "true" : "false"); }
    JsonWriter& integer(std::int64_t value);
    JsonWriter& count(Count value);
    JsonWriter& real(double value);
    /// Bytes that are not UTF-8 become U+FFFD.
    JsonWriter& string(std::string_view bytes);
    /// A value that is JSON text already.
    JsonWriter& verbatim(std::string_view json);

    /// The member `name` with a user's bytes. Where they are not UTF-8, `name`_hex follows and keeps them.
    JsonWriter& bytes_member(std::string_view name, std::string_view bytes);

    const std::string& text() const { return text_; }
    /// Hands over the text so far. Writing may go on where it stopped.
    std::string take();

private:
    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);

    std::string text_;
    bool after_value_ = false;
};

}  // namespace cpc
