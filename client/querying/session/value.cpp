#include "querying/session/value.hpp"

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
