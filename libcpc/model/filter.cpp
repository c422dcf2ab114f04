#include "model/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

/// Matching takes time in proportion to this, for each row that a query reads.
constexpr std::size_t most_wildcard_bytes = 1024;
constexpr std::size_t most_conditions = 32;

bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

/// A filter for one whole value of one of the fields that the dimension matches: its number or its name.
Filter exact_filter(std::string_view key, bool by_name, const std::string& value) {
    const SharedDimension dimension = dimension_named(key);
    return {dimension, {by_name ? &dimension->matched.back() : &dimension->matched.front()}, {value}};
}

Filter filter_of(const Condition& condition) {
    Filter filter = {dimension_named(condition.key)};
    for (const Field& field : filter.dimension->matched) {
        filter.fields.push_back(&field);
    }
    const bool cut = filter.fields.back()->type == FieldType::task_name;
    const bool path = filter.fields.back()->type == FieldType::path;
    for (const std::string& typed : condition.patterns) {
        // A path may be typed without its first slash, or with a last one.
        const std::string pattern =
            path && typed.size() > 1 && typed.ends_with('/') ? typed.substr(0, typed.size() - 1) : typed;
        const auto add = [&](const std::string& form) {
            if (has_wildcard(form)) {
                filter.wildcards.push_back(form);
            } else {
                filter.literals.insert(form);
            }
        };
        add(cut ? kept_name_pattern(pattern) : pattern);
        if (path && pattern.find_first_of("/*") != 0) {
            add('/' + pattern);
        }
    }
    return filter;
}

}  // namespace

bool Filter::passes(const Work& work) const {
    return std::ranges::any_of(fields, [&](const Field* field) {
        const auto text = text_of(field->read(work));
        return text && (literals.contains(*text) || (prefix && text->starts_with(*prefix)) ||
                        std::ranges::any_of(wildcards, [&](const std::string& pattern) {
                            return wildcard_match(pattern, *text);
                        }));
    });
}

std::vector<Filter> filters_of(const Query& query) {
    std::vector<Filter> filters;
    const auto add_number = [&](std::string_view key, const auto& id) {
        if (id) {
            filters.push_back(exact_filter(key, false, std::to_string(raw(*id))));
        }
    };
    add_number("process", query.pid);
    add_number("thread", query.tid);
    add_number("user", query.uid);
    add_number("core", query.cpu);
    if (query.name) {
        filters.push_back(
            exact_filter(query.by.has("thread") ? "thread" : "command", true, kept_name(*query.name)));
    }
    // All work is below the root, also work whose cgroup has been folded away.
    if (const std::size_t last = query.cgroup.value_or("").find_last_not_of('/'); last != std::string::npos) {
        const std::string path = query.cgroup.value_or("").substr(0, last + 1);
        filters.emplace_back(exact_filter("cgroup", true, path)).prefix = path + '/';
    }
    std::size_t wildcard_bytes = 0;
    for (const Condition& condition : query.where) {
        for (const std::string& pattern : filters.emplace_back(filter_of(condition)).wildcards) {
            wildcard_bytes += pattern.size();
        }
    }
    if (wildcard_bytes > most_wildcard_bytes || query.where.size() > most_conditions) {
        throw Error("use the filters",
                    fmt::format("a query may have {} of them, and {} bytes of patterns with * or ?",
                                most_conditions, most_wildcard_bytes),
                    EINVAL);
    }
    return filters;
}

std::string kept_name(std::string_view name) {
    return std::string(name.substr(0, longest_name));
}

std::string kept_name_pattern(std::string_view pattern) {
    return pattern.find('*') < longest_name ? std::string(pattern) : kept_name(pattern);
}

std::string cut_name_note(std::string_view name) {
    return fmt::format(
        "The kernel keeps only the first {} bytes of a name, so {} was cut to {}, "
        "and matches every name that begins so.",
        longest_name, quote(name), quote(kept_name(name)));
}

bool has_wildcard(std::string_view pattern) {
    return pattern.find_first_of("*?") != std::string_view::npos;
}

// Not fnmatch(), whose result for a name that is not ASCII depends on the locale.
bool wildcard_match(std::string_view pattern, std::string_view text) {
    std::size_t in_pattern = 0;
    std::size_t in_text = 0;
    // After a mismatch, the latest `*` takes one more byte, and the rest of the pattern is tried again.
    std::optional<std::size_t> after_star;
    std::size_t star_end = 0;
    while (in_text < text.size()) {
        const std::optional<char> wanted =
            in_pattern < pattern.size() ? std::optional(pattern[in_pattern++]) : std::nullopt;
        if (wanted == '*') {
            after_star = in_pattern;
            star_end = in_text;
        } else if (wanted == '?' && !continues_character(text[in_text])) {
            in_text =
                std::find_if_not(text.begin() + in_text + 1, text.end(), continues_character) - text.begin();
        } else if (wanted == text[in_text]) {
            ++in_text;
        } else if (after_star) {
            in_pattern = *after_star;
            in_text = ++star_end;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

}  // namespace cpc
