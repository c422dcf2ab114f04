#pragma once

#include <cpc/query.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct cpcq_query {
    struct Condition {
        std::string key;
        std::vector<std::string> patterns;
    };

    std::string by;  ///< key names, separated by commas
    std::vector<Condition> where;
    std::map<cpcq_option, std::int64_t> numbers;
    std::map<cpcq_option, std::string> texts;
};

namespace cpc::query {

struct Method {
    std::string_view name;
    const char* operation;  ///< completes "cannot ..." in error messages
    bool more;              ///< whether the method may have several replies
};

/// Parameters by name, each as JSON text.
using JsonMembers = std::map<std::string_view, std::string>;

/// The parameter `subjects` of SetLabels. Throws Error.
std::string encode_subjects(std::span<const cpcq_labelling> subjects);

/// The varlink call, with `members` and the parameters of `query` if there is one. Throws Error at an option
/// that does not apply to the method.
std::string encode_call(const Method& method, const cpcq_query* query, const JsonMembers& members);

}  // namespace cpc::query
