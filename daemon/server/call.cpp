#include "server/call.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace cpc {
namespace {

using Json = nlohmann::json;

constexpr int most_nesting = 8;

Json parse_json(std::string_view message) {
    const auto limit_nesting = [](int depth, Json::parse_event_t, Json&) {
        if (depth > most_nesting) {
            throw Refusal::named("LimitExceeded", "The call is nested more than " +
                                                      std::to_string(most_nesting) + " levels deep.");
        }
        return true;
    };
    return Json::parse(message, limit_nesting, false);
}

bool flag(const Json& call, const char* name) {
    const auto value = call.find(name);
    return value != call.end() && *value == true;
}

Conditions conditions_in(const Json& list) {
    const auto expect = [](bool holds) {
        if (!holds) {
            throw Refusal::invalid("filter.where");
        }
    };
    Conditions conditions;
    for (const Json& entry : list) {
        expect(entry.is_object());
        Condition& condition = conditions.emplace_back();
        for (const auto& [name, value] : entry.items()) {
            if (name == "key" && value.is_string()) {
                condition.key = value.get<std::string>();
                continue;
            }
            expect((name == "patterns" || name == "patterns_hex") && (value.is_array() || value.is_null()));
            for (const Json& pattern : value) {
                expect(pattern.is_string());
                const auto text = pattern.get<std::string>();
                const auto bytes = name == "patterns" ? text : from_hex(text);
                expect(bytes.has_value());
                condition.patterns.push_back(bytes.value_or(""));
            }
        }
    }
    return conditions;
}

}  // namespace

Call Call::parse(std::string_view message) {
    const Json json = parse_json(message);
    const auto method = json.find("method");
    if (method == json.end() || !method->is_string()) {
        throw Refusal::named(
            "Refused", "That is not a varlink call. Send a JSON object with a \"method\", then a NUL byte.");
    }
    Call call;
    call.method = method->get<std::string>();
    call.more = flag(json, "more");
    call.oneway = flag(json, "oneway");

    const auto add = [&](const auto& self, const std::string& prefix, const Json& object) -> void {
        for (const auto& [key, value] : object.items()) {
            const std::string name = prefix + key;
            if (value.is_object() && name == "filter") {
                self(self, name + ".", value);
            } else if (value.is_array() && name == "filter.where") {
                call.parameters_[name] = conditions_in(value);
            } else if (value.is_boolean()) {
                call.parameters_[name] = value.template get<bool>();
            } else if (value.is_string()) {
                call.parameters_[name] = value.template get<std::string>();
            } else if (value.is_number_integer() &&
                       (!value.is_number_unsigned() || value.template get<std::uint64_t>() <= INT64_MAX)) {
                call.parameters_[name] = value.template get<std::int64_t>();
            } else if (!value.is_null()) {
                call.parameters_[name] = std::monostate{};
            }
        }
    };
    if (const auto parameters = json.find("parameters"); parameters != json.end() && !parameters->is_null()) {
        if (!parameters->is_object()) {
            throw Refusal::invalid("parameters");
        }
        add(add, "", *parameters);
    }
    return call;
}

std::optional<std::int64_t> Call::take_number(const std::string& name, std::int64_t most) {
    const auto number = take<std::int64_t>(name);
    if (number && (*number < 0 || *number > most)) {
        throw Refusal::invalid(name);
    }
    return number;
}

void Call::expect_no_more() const {
    if (!parameters_.empty()) {
        throw Refusal::invalid(parameters_.begin()->first);
    }
}

}  // namespace cpc
