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
    std::string_view
        methods;  ///< those that take the parameter; empty for a filter, which every method takes
};

/// Indexed by cpcq_option.
constexpr std::array<Parameter, CPCQ_OPT_SUM_EXITED + 1> parameters = {{
    {"pid", Kind::number},
    {"tid", Kind::number},
    {"uid", Kind::number},
    {"cpu", Kind::number},
    {"name", Kind::text},
    {"cgroup", Kind::text},
    {"exited", Kind::flag, "GetTotals Watch"},
    {"active", Kind::flag, "Watch"},
    {"interval_ns", Kind::number, "Watch"},
    {"since_ns", Kind::number, "GetHistory GetWaits GetCauses"},
    {"until_ns", Kind::number, "GetHistory GetWaits GetCauses"},
    {"step_ns", Kind::number, "GetHistory"},
    {"depth", Kind::number, "GetTotals Watch GetHistory GetWaits GetCauses"},
    {"limit", Kind::number, "GetTotals Watch GetHistory GetWaits GetCauses"},
    {"rank_by", Kind::text, "GetTotals Watch GetHistory"},
    {"max_rows", Kind::number, "GetTotals Watch GetHistory GetWaits GetCauses"},
    {"half_life_ns", Kind::number, "GetHistory"},
    {"unattributed", Kind::flag, "GetHistory"},
    {"sum_exited", Kind::flag, "Watch"},
}};

/// Indexed by cpcq_grouping.
constexpr std::array<const char*, 8> groupings = {"thread", "process", "core",      "user",
                                                  "cgroup", "command", "core_kind", "user_cgroup"};

void check_option(unsigned option, bool text) {
    if (option >= parameters.size() || (parameters.at(option).kind == Kind::text) != text) {
        throw Error("set option " + std::to_string(option),
                    text ? "it is not one that takes text" : "it is not one that takes a number", EINVAL);
    }
}

void write_condition(JsonWriter& json, const cpcq_query::Condition& condition) {
    json.begin_object()
        .key("key")
        .string(condition.key)
        .bytes_list("patterns", condition.patterns)
        .end_object();
}

void write_parameters(JsonWriter& json, const Method& method, const cpcq_query& query) {
    json.key("by").string(query.by);
    JsonWriter filter;
    filter.begin_object();
    const auto writer_for = [&](const Parameter& parameter) -> JsonWriter& {
        if (!parameter.methods.empty() && parameter.methods.find(method.name) == std::string_view::npos) {
            throw Error(method.operation, "the option " + std::string(parameter.name) + " does not apply",
                        EINVAL);
        }
        return parameter.methods.empty() ? filter : json;
    };
    for (const auto& [option, bytes] : query.texts) {
        const Parameter& parameter = parameters.at(option);
        writer_for(parameter).bytes_member(parameter.name, bytes);
    }
    for (const auto& [option, number] : query.numbers) {
        const Parameter& parameter = parameters.at(option);
        JsonWriter& member = writer_for(parameter).key(parameter.name);
        if (parameter.kind == Kind::flag) {
            member.boolean(number != 0);
        } else {
            member.integer(number);
        }
    }
    if (!query.where.empty()) {
        filter.key("where").begin_array();
        for (const cpcq_query::Condition& condition : query.where) {
            write_condition(filter, condition);
        }
        filter.end_array();
    }
    json.key("filter").verbatim(filter.end_object().text());
}

}  // namespace

std::string encode_subjects(std::span<const cpcq_labelling> subjects) {
    JsonWriter json;
    json.begin_array();
    for (const cpcq_labelling& subject : subjects) {
        constexpr std::array<std::string_view, 3> members = {"cgroup", "pod", "container"};
        if (static_cast<unsigned>(subject.kind) >= members.size()) {
            throw Error("set the labels", "there is no kind of subject " + std::to_string(subject.kind),
                        EINVAL);
        }
        std::vector<std::string> labels;
        for (std::size_t index = 0; index < subject.count; ++index) {
            labels.emplace_back(&required((&required(subject.labels))[index]));
        }
        json.begin_object().bytes_member(members.at(subject.kind), &required(subject.name));
        json.bytes_list("labels", labels).end_object();
    }
    return json.end_array().take();
}

std::string encode_call(const Method& method, const cpcq_query* query, const JsonMembers& members) {
    JsonWriter json;
    json.begin_object().key("method").string("io.cpc.Counters." + std::string(method.name));
    if (method.more) {
        json.key("more").boolean(true);
    }
    json.key("parameters").begin_object();
    for (const auto& [name, value] : members) {
        json.key(name).verbatim(value);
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
        *query = new cpcq_query{groupings.at(by)};
        return CPCQ_OK;
    });
}

cpcq_result cpcq_query_new_by(const char* keys, cpcq_query** query) {
    return guarded([&] {
        required(query) = nullptr;
        *query = new cpcq_query{&required(keys)};
        return CPCQ_OK;
    });
}

cpcq_result cpcq_query_where(cpcq_query* query, const char* key, const char* const* patterns, size_t count) {
    return guarded([&] {
        cpcq_query::Condition condition{&required(key)};
        for (size_t index = 0; index < count; ++index) {
            condition.patterns.emplace_back(&required((&required(patterns))[index]));
        }
        required(query).where.push_back(std::move(condition));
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
