#include "query/request.hpp"

#include <array>

#include "query/failure.hpp"
#include "wire/json_writer.hpp"

namespace cpc::query {
namespace {

enum class Kind { number, flag, text };

struct Parameter {
    std::string_view name;
    Kind kind;
    std::string_view methods;  ///< empty for a filter, which all take
};

/// By cpcq_option.
constexpr std::array<Parameter, 12> parameters = {{
    {"pid", Kind::number},
    {"tid", Kind::number},
    {"uid", Kind::number},
    {"cpu", Kind::number},
    {"name", Kind::text},
    {"cgroup", Kind::text},
    {"exited", Kind::flag, "GetTotals Watch"},
    {"active", Kind::flag, "Watch"},
    {"interval_ns", Kind::number, "Watch"},
    {"since_ns", Kind::number, "GetHistory"},
    {"until_ns", Kind::number, "GetHistory"},
    {"step_ns", Kind::number, "GetHistory"},
}};

constexpr std::array<std::string_view, 8> groupings = {"thread", "process", "core",      "user",
                                                       "cgroup", "command", "core_kind", "user_cgroup"};

void check_option(unsigned option, bool text) {
    if (option >= parameters.size() || (parameters.at(option).kind == Kind::text) != text) {
        throw Error("set option " + std::to_string(option),
                    text ? "it is not one that takes text" : "it is not one that takes a number", EINVAL);
    }
}

void write_parameters(JsonWriter& json, const Method& method, const cpcq_query& query) {
    json.key("by").string(groupings.at(query.by));
    JsonWriter filter;
    filter.begin_object();
    for (const auto& [option, bytes] : query.texts) {
        filter.bytes_member(parameters.at(option).name, bytes);
    }
    for (const auto& [option, number] : query.numbers) {
        const Parameter& parameter = parameters.at(option);
        if (parameter.methods.empty()) {
            filter.key(parameter.name).integer(number);
        } else if (parameter.methods.find(method.name) == std::string_view::npos) {
            throw Error(method.operation, "the option " + std::string(parameter.name) + " does not apply",
                        EINVAL);
        } else if (parameter.kind == Kind::flag) {
            json.key(parameter.name).boolean(number != 0);
        } else {
            json.key(parameter.name).integer(number);
        }
    }
    json.key("filter").verbatim(filter.end_object().text());
}

}  // namespace

std::string encode_call(const Method& method, const cpcq_query* query, const Numbers& numbers) {
    JsonWriter json;
    json.begin_object().key("method").string("io.cpc.Counters." + std::string(method.name));
    if (method.more) {
        json.key("more").boolean(true);
    }
    json.key("parameters").begin_object();
    for (const auto& [name, number] : numbers) {
        json.key(name).integer(number);
    }
    if (query != nullptr) {
        write_parameters(json, method, *query);
    }
    return json.end_object().end_object().take();
}

}  // namespace cpc::query

using namespace cpc::query;

cpcq_result cpcq_query_new(cpcq_grouping by, cpcq_query** query) {
    return guarded([&] {
        required(query) = nullptr;
        if (static_cast<unsigned>(by) >= groupings.size()) {
            throw cpc::Error("make a query", "there is no grouping " + std::to_string(by), EINVAL);
        }
        *query = new cpcq_query{by};
        return CPCQ_OK;
    });
}

cpcq_result cpcq_query_set_int(cpcq_query* query, cpcq_option option, int64_t value) {
    return guarded([&] {
        check_option(option, false);
        required(query).numbers[option] = value;
        return CPCQ_OK;
    });
}

cpcq_result cpcq_query_set_text(cpcq_query* query, cpcq_option option, const char* bytes) {
    return guarded([&] {
        check_option(option, true);
        required(query).texts[option] = &required(bytes);
        return CPCQ_OK;
    });
}

void cpcq_query_free(cpcq_query* query) {
    delete query;
}
