#pragma once

#include <cpc/query.h>

#include <cstdint>
#include <map>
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

using Numbers = std::map<std::string_view, std::int64_t>;

/// The varlink call, with `numbers` and the parameters of `query` if there is one. Throws Error at an option
/// that does not apply to the method.
std::string encode_call(const Method& method, const cpcq_query* query, const Numbers& numbers);

}  // namespace cpc::query
