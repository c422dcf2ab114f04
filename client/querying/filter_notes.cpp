#include "querying/filter_notes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"

namespace cpc::client {
namespace {

using FilterNotes = std::vector<std::string>;

FieldType matched_type(const Condition& condition) {
    return dimension_named(condition.key)->matched.back().type;
}

std::string where_option(const std::string& key, const std::string& pattern) {
    return "--where " + quote(key + "=" + pattern);
}

std::string without_last_slashes(const std::string& path) {
    return path.substr(0, path.find_last_not_of('/') + 1);
}

void note_cut_name(const std::string& typed, const std::string& kept, FilterNotes& notes) {
    if (typed.find_first_not_of('*', kept.size()) != std::string::npos) {
        notes.push_back(cut_name_note(typed));
    }
}

/// The mistakes that any filter's value may have.
void note_value(const std::string& value, FieldType type, FilterNotes& notes) {
    if (value.find_first_of(",|") != std::string::npos) {
        notes.push_back(quote(value) + " is taken as one value, not as a list. Ask for each in turn.");
    } else if (value.find_first_of("[^$%") != std::string::npos || value.find(".*") != std::string::npos) {
        notes.push_back(quote(value) + " is not read as a regular expression. --where has only * and ?.");
    } else if (type == FieldType::task_name && (value.starts_with('/') || value.starts_with("./"))) {
        notes.push_back("A name has no folder. Try " + quote(value.substr(value.rfind('/') + 1)) + ".");
    } else if (type == FieldType::task_name && value != lower_case(value)) {
        notes.push_back(quote(value) + " matches only in that letter case.");
    } else if (const std::string path = without_last_slashes(value); type == FieldType::path &&
                                                                     !path.empty() && !has_wildcard(path) &&
                                                                     path.find('/', 1) == std::string::npos) {
        notes.push_back("A cgroup's path begins at the root. For that name at any depth, try " +
                        where_option("cgroup", (path.starts_with('/') ? "*" : "*/") + path) + ".");
    }
}

void note_pattern(const Condition& condition, const std::string& pattern, FilterNotes& notes) {
    const std::string option = where_option(condition.key, pattern);
    const FieldType type = matched_type(condition);
    const std::string parent = pattern.substr(0, pattern.rfind('/'));
    if (type == FieldType::path && !has_wildcard(pattern)) {
        notes.push_back(option + " is that cgroup alone. --cgroup " + quote(pattern) +
                        " adds those below it.");
    } else if (type == FieldType::path && pattern == parent + "/*" && !parent.empty() &&
               !has_wildcard(parent)) {
        notes.push_back(option + " is only the cgroups below. --cgroup " + quote(parent) + " adds that one.");
    } else if (type == FieldType::task_name && pattern.find('*') < longest_name && !pattern.ends_with('*')) {
        notes.push_back(
            fmt::format("The kernel keeps only the first {} bytes of a name, so {} cannot match the "
                        "end of a longer one.",
                        longest_name, quote(pattern)));
    }
    if (condition.key == "unit" && pattern.find_first_of(".*") == std::string::npos) {
        notes.push_back("A unit's name has its type. Try " + where_option("unit", pattern + ".service") +
                        ".");
    } else if ((condition.key == "container" || condition.key == "pod") && !has_wildcard(pattern)) {
        notes.push_back(
            fmt::format("A {} goes by its name once that is known, else by its whole id. For the start "
                        "of either, try {}.",
                        condition.key, where_option(condition.key, pattern + '*')));
    }
    note_value(pattern, type, notes);
}

void note_why_empty(const Query& query, Origin origin, FilterNotes& notes) {
    const auto note_literal = [&](const char* option, const std::string& key, const std::string& value) {
        if (has_wildcard(value)) {
            notes.push_back(fmt::format("{} has no wildcards. Try {}.", option, where_option(key, value)));
        }
        note_value(value, key == "name" ? FieldType::task_name : FieldType::path, notes);
    };
    if (query.name) {
        note_literal("--name", "name", *query.name);
    }
    if (query.cgroup) {
        note_literal("--cgroup", "cgroup", *query.cgroup);
    }
    for (const Condition& condition : query.where) {
        for (const std::string& pattern : condition.patterns) {
            note_pattern(condition, pattern, notes);
        }
    }
    const std::vector<Filter> filters = filters_of(query);
    for (const SharedDimension& dimension : dimensions()) {
        if (std::ranges::count(filters, dimension, &Filter::dimension) > 1) {
            notes.push_back(
                fmt::format("Work must match every filter by {}, not just one.", dimension->name()));
        }
    }
    if (query.by.of_cores() && !filters.empty()) {
        notes.emplace_back("`cpc cores` lists this host's cores, and with --kinds their kinds.");
    }
    const auto names_a_task = [](const Filter& filter) { return filter.detail() >= Detail::command; };
    if (origin == Origin::live && !query.exited && !query.interval &&
        std::ranges::any_of(filters, names_a_task)) {
        notes.emplace_back("--exited adds those that have exited.");
    }
}

}  // namespace

std::string filter_text(const Filter& filter) {
    // A path that was typed without its first slash is there in two spellings.
    const bool path = filter.dimension->key.type == FieldType::path;
    const std::string value = !filter.wildcards.empty() ? filter.wildcards[0]
                              : path                    ? *filter.literals.begin()
                                     : fmt::format("{}", fmt::join(filter.literals, " or "));
    return fmt::format("{}={}{}", filter.dimension->name(), value, filter.prefix ? " or below" : "");
}

void add_cut_name_notes(const Query& query, Table& table) {
    if (query.name) {
        note_cut_name(*query.name, kept_name(*query.name), table.notes);
    }
    for (const Condition& condition : query.where) {
        for (const std::string& pattern : condition.patterns) {
            if (matched_type(condition) == FieldType::task_name) {
                note_cut_name(pattern, kept_name_pattern(pattern), table.notes);
            }
        }
    }
}

void add_empty_answer_notes(const Query& query, Table& table) {
    // Where nothing was recorded, the filters are not the reason.
    if (table.total_rows == 0 && (table.origin == Origin::live || table.resolution)) {
        note_why_empty(query, table.origin, table.notes);
    }
}

}  // namespace cpc::client
