#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/query.hpp"

namespace cpc {

/// One of a query's filters. Work passes if the text of any of `fields` is among `literals`, begins with
/// `prefix`, or matches one of `wildcards`.
struct Filter {
    SharedDimension dimension;
    std::vector<const Field*> fields;  ///< of `dimension`
    std::set<std::string> literals;
    std::optional<std::string> prefix;
    std::vector<std::string> wildcards;

    /// Work with less detail can neither pass nor fail.
    Detail detail() const { return dimension->key.detail; }
    bool passes(const Work& work) const;
};

/// Throws Error at an unknown key, or at patterns that would take too long to match.
std::vector<Filter> filters_of(const Query& query);

/// A task's name as the kernel keeps it: the first `longest_name` bytes. Every filter cuts a name so.
std::string kept_name(std::string_view name);
/// Likewise for a pattern, unless a `*` within those bytes leaves open where the cut falls.
std::string kept_name_pattern(std::string_view pattern);
/// Tells the user that a name or pattern was cut.
std::string cut_name_note(std::string_view name);

bool has_wildcard(std::string_view pattern);

/// Whether `pattern` matches all of `text`. `*` stands for any bytes, slashes too, and `?` for one UTF-8
/// character. No other byte is special: systemd writes backslashes in the names of cgroups.
bool wildcard_match(std::string_view pattern, std::string_view text);

}  // namespace cpc
