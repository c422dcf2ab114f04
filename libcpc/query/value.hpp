#pragma once

#include <cpc/query.h>

#include <optional>
#include <string>
#include <vector>

#include "base/count.hpp"

/// A JSON value whose integers are exact. It holds the small parts of a reply; rows are not kept this way.
struct cpcq_value {
    cpcq_type type = CPCQ_NULL;
    bool negative = false;
    cpc::Count magnitude = 0;  ///< of a bool or an int
    double real = 0;
    std::string text;
    std::string key;  ///< in its parent, if that is a map
    std::vector<cpcq_value> members;
};

namespace cpc::query {

/// Takes the member `key` out of `map`. It is null where there is none.
cpcq_value extract(cpcq_value& map, const char* key);

/// Whether the member `key` of `map` is true.
bool flag(const cpcq_value& map, const char* key);

inline cpcq_count halves(Count count) {
    return {static_cast<std::uint64_t>(count), static_cast<std::uint64_t>(count >> 64)};
}

}  // namespace cpc::query
