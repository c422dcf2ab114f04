#include "querying/session/value.hpp"

#include "base/text.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {

std::vector<Value> Value::members() const {
    std::vector<Value> all;
    for (std::size_t index = 0; index < cpcq_value_size(value_); ++index) {
        const char* key = cpcq_value_key(value_, index);
        all.emplace_back(cpcq_value_at(value_, index), key != nullptr ? key : "");
    }
    return all;
}

std::optional<std::int64_t> Value::integer() const {
    std::int64_t number = 0;
    return cpcq_value_int(value_, &number) ? std::optional(number) : std::nullopt;
}

std::optional<Count> Value::count() const {
    cpcq_count number{};
    return cpcq_value_count(value_, &number) ? std::optional(joined(number)) : std::nullopt;
}

std::optional<double> Value::real() const {
    double number = 0;
    return cpcq_value_real(value_, &number) ? std::optional(number) : std::nullopt;
}

std::string Value::text() const {
    const char* bytes = cpcq_value_text(value_);
    return bytes != nullptr ? bytes : "";
}

std::optional<std::string> Value::bytes(const std::string& name) const {
    const Value text(cpcq_value_get(value_, name.c_str()));
    const Value hex(cpcq_value_get(value_, (name + "_hex").c_str()));
    return text.is_null() ? std::nullopt : hex.is_null() ? text.text() : from_hex(hex.text());
}

std::vector<std::string> Value::bytes_list(const std::string& name) const {
    std::vector<std::string> items;
    for (const Value& text : Value(cpcq_value_get(value_, name.c_str())).members()) {
        items.push_back(text.text());
    }
    for (const Value& hex : Value(cpcq_value_get(value_, (name + "_hex").c_str())).members()) {
        items.push_back(from_hex(hex.text()).value_or(""));
    }
    return items;
}

// NOLINTNEXTLINE(misc-no-recursion): libcpc bounds the depth.
void Value::write(JsonWriter& json) const {
    const cpcq_type type = cpcq_value_type(value_);
    if (type == CPCQ_MAP) {
        json.begin_object();
        for (const Value& member : members()) {
            member.write(json.key(member.key()));
        }
        json.end_object();
    } else if (type == CPCQ_LIST) {
        json.begin_array();
        for (const Value& member : members()) {
            member.write(json);
        }
        json.end_array();
    } else if (type == CPCQ_TEXT) {
        json.string(text());
    } else if (type == CPCQ_BOOL) {
        json.boolean(integer() == 1);
    } else if (const auto large = count()) {
        json.count(*large);
    } else if (const auto negative = integer()) {
        json.integer(*negative);
    } else if (const auto fraction = real()) {
        json.real(*fraction);
    } else {
        json.null();
    }
}

}  // namespace cpc::client
