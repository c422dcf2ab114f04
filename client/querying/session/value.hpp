#pragma once

#include <cpc/query.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/count.hpp"

namespace cpc {
class JsonWriter;
}

namespace cpc::client {

inline Count joined(const cpcq_count& count) {
    return Count{count.high} << 64 | count.low;
}

/// A view of a part of a reply that is read by key. A member that is missing is null.
class Value {
public:
    explicit Value(const cpcq_value* value, std::string_view key = {}) : value_(value), key_(key) {}

    Value operator[](const char* key) const { return Value(cpcq_value_get(value_, key), key); }
    /// Of a list or a map.
    std::vector<Value> members() const;
    /// Its name in its map.
    std::string_view key() const { return key_; }

    bool is_null() const { return cpcq_value_type(value_) == CPCQ_NULL; }
    std::optional<std::int64_t> integer() const;
    std::optional<Count> count() const;
    std::optional<double> real() const;
    /// Empty unless it is text.
    std::string text() const;

    /// The bytes of a map's member `name`, from `name`_hex if that is there.
    std::optional<std::string> bytes(const std::string& name) const;
    /// The texts in a map's list `name`, and then the bytes in `name`_hex.
    std::vector<std::string> bytes_list(const std::string& name) const;

    void write(JsonWriter& json) const;

private:
    const cpcq_value* value_;
    std::string_view key_;
};

}  // namespace cpc::client
