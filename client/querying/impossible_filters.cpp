#include "querying/impossible_filters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"
#include "querying/filter_notes.hpp"

namespace cpc::client {
namespace {

void check_cgroup_path(const std::string& typed) {
    const std::string operation = "filter by the cgroup " + quote(typed);
    const std::size_t end = typed.find_last_not_of('/') + 1;
    const std::string closed = (typed.starts_with('/') ? "" : "/") + typed.substr(0, end) + "/";
    for (const std::string mount : {"/sys/fs/cgroup/unified", "/sys/fs/cgroup"}) {
        if (closed.starts_with(mount + "/")) {
            const std::string path = closed.substr(mount.size(), closed.size() - mount.size() - 1);
            throw Error(operation, "it begins with the mount point, which is no part of a cgroup's path", 0,
                        "Write " + quote(path.empty() ? "/" : path) + ".");
        }
    }
    if (end != 0 && (closed.find("//") != std::string::npos || closed.find("/./") != std::string::npos)) {
        throw Error(operation, "a part of it is empty or \".\"", 0,
                    "Give a path as `cpc history --by cgroup` shows it.");
    }
}

bool is_id(const std::string& text) {
    return parse_count(text).has_value();
}

void check_pattern(const Dimension& dimension, const std::string& pattern) {
    const std::string operation = fmt::format("filter by the {} {}", dimension.name(), quote(pattern));
    const FieldType type = dimension.matched.back().type;
    if (type == FieldType::path) {
        check_cgroup_path(pattern);
    } else if (type == FieldType::task_name) {
        const std::string kept = kept_name_pattern(pattern);
        if (kept.size() - std::ranges::count(kept, '*') > longest_name) {
            throw Error(
                operation,
                fmt::format("it needs more than the {} bytes that the kernel keeps of a name", longest_name),
                0, "Match the beginning of the name.");
        }
    } else if (type == FieldType::workload && pattern.empty()) {
        throw Error(operation, "no value is empty", 0, "--by shows the work that has none.");
    } else if (dimension.name() == "core" && !has_wildcard(pattern) && !is_id(pattern)) {
        throw Error(operation, "a core is known by its number", 0, "Write it like --cpu 0,1.");
    }
}

bool accepts_text(const Filter& filter, const std::string& text) {
    return filter.literals.contains(text) || (filter.prefix && text.starts_with(*filter.prefix)) ||
           std::ranges::any_of(filter.wildcards,
                               [&](const std::string& pattern) { return wildcard_match(pattern, text); });
}

/// The text with which everything that a pattern matches begins and ends.
struct FixedEnds {
    std::string head;
    std::string tail;
};

std::vector<FixedEnds> fixed_ends_of(const Filter& filter) {
    std::vector<FixedEnds> ends;
    if (filter.prefix) {
        ends.push_back({*filter.prefix, ""});
    }
    for (const std::string& pattern : filter.wildcards) {
        ends.push_back(
            {pattern.substr(0, pattern.find_first_of("*?")), pattern.substr(pattern.find_last_of("*?") + 1)});
    }
    return ends;
}

/// False only if no text passes both filters.
bool may_share_text(const Filter& one, const Filter& other) {
    const auto passes_both = [&](const std::string& text) {
        return accepts_text(one, text) && accepts_text(other, text);
    };
    for (const FixedEnds& a : fixed_ends_of(one)) {
        for (const FixedEnds& b : fixed_ends_of(other)) {
            if ((a.head.starts_with(b.head) || b.head.starts_with(a.head)) &&
                (a.tail.ends_with(b.tail) || b.tail.ends_with(a.tail))) {
                return true;
            }
        }
    }
    return std::ranges::any_of(one.literals, passes_both) || std::ranges::any_of(other.literals, passes_both);
}

/// A user, process or thread may pass one filter by its number and another by its name.
bool test_one_field(const Filter& one, const Filter& other) {
    const auto only_ids = [](const Filter& filter) {
        return filter.wildcards.empty() && std::ranges::all_of(filter.literals, is_id);
    };
    const auto only_names = [](const Filter& filter) {
        return std::ranges::none_of(filter.literals, is_id) &&
               std::ranges::none_of(filter.wildcards, [](const std::string& pattern) {
                   return pattern.find_first_not_of("0123456789*?") == std::string::npos;
               });
    };
    return one.dimension->name() == other.dimension->name() &&
           (one.dimension->matched.size() == 1 || (only_ids(one) && only_ids(other)) ||
            (only_names(one) && only_names(other)));
}

}  // namespace

void refuse_impossible_filters(const Query& query) {
    if (query.cgroup) {
        check_cgroup_path(*query.cgroup);
    }
    for (const Condition& condition : query.where) {
        for (const std::string& pattern : condition.patterns) {
            check_pattern(*dimension_named(condition.key), pattern);
        }
    }
    const std::vector<Filter> filters = filters_of(query);
    for (auto one = filters.begin(); one != filters.end(); ++one) {
        for (auto other = one + 1; other != filters.end(); ++other) {
            if (test_one_field(*one, *other) && !may_share_text(*one, *other)) {
                throw Error(
                    "filter by both " + quote(filter_text(*one)) + " and " + quote(filter_text(*other)),
                    "every filter must match, and nothing matches both", 0,
                    "Ask for each in turn, or use one pattern with *.");
            }
        }
    }
}

}  // namespace cpc::client
