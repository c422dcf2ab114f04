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

/// Reads the objects of a parameter that is a list. Throws Refusal at a member of the wrong name or type.
class ObjectReader {
public:
    ObjectReader(const Json& object, const char* parameter) : rest_(object), parameter_(parameter) {
        expect(object.is_object());
    }

    std::optional<std::string> text(const std::string& name) {
        const Json value = take(name);
        return value.is_null() ? std::nullopt : std::optional(text_in(value, name));
    }

    /// The texts in `name`, and then the bytes in `name`_hex.
    std::vector<std::string> texts(const std::string& name) {
        std::vector<std::string> all;
        for (const std::string& member : {name, name + "_hex"}) {
            const Json list = take(member);
            expect(list.is_array() || list.is_null());
            for (const Json& value : list) {
                all.push_back(text_in(value, member));
            }
        }
        return all;
    }

    void expect_no_more() const { expect(rest_.empty()); }

private:
    Json take(const std::string& name) {
        Json value = std::move(rest_[name]);
        rest_.erase(name);
        return value;
    }

    std::string text_in(const Json& value, const std::string& name) const {
        expect(value.is_string());
        const auto text = value.get<std::string>();
        const auto bytes = name.ends_with("_hex") ? from_hex(text) : text;
        expect(bytes.has_value());
        return bytes.value_or("");
    }

    void expect(bool holds) const {
        if (!holds) {
            throw Refusal::invalid(parameter_);
        }
    }

    Json rest_;
    const char* parameter_;
};

Conditions conditions_in(const Json& list) {
    Conditions conditions;
    for (const Json& entry : list) {
        ObjectReader object(entry, "filter.where");
        conditions.push_back({object.text("key").value_or(""), object.texts("patterns")});
        object.expect_no_more();
    }
    return conditions;
}

Labellings labellings_in(const Json& list) {
    Labellings labellings;
    for (const Json& entry : list) {
        ObjectReader object(entry, "subjects");
        const auto bytes = object.text("cgroup_hex");
        const auto text = object.text("cgroup");
        labellings.push_back(
            {bytes ? bytes : text, object.text("pod"), object.text("container"), object.texts("labels")});
        object.expect_no_more();
    }
    return labellings;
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
            } else if (value.is_array() && name == "subjects") {
                call.parameters_[name] = labellings_in(value);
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
