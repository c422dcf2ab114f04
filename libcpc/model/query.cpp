#include "model/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"
#include "model/labels.hpp"

namespace cpc {
namespace {

constexpr std::size_t most_keys = 32;

std::string_view cut_to_depth(std::string_view path, std::size_t depth) {
    std::size_t end = path.find('/');
    for (std::size_t level = 0; level < depth && end != std::string_view::npos; ++level) {
        end = path.find('/', end + 1);
    }
    return end == 0 || path.empty() ? "/" : path.substr(0, end);
}

void expect_offered(const Dimension& dimension, Origin origin) {
    if (!dimension.offered_by(origin)) {
        throw Error(fmt::format("group or filter by {}", dimension.name()),
                    origin != Origin::fleet ? "it needs --fleet"
                    : dimension.shipped     ? "threads, processes and cores stay on their hosts"
                                            : "a fleet knows a container's users by their numbers already",
                    EINVAL);
    }
}

}  // namespace

double decay_weight(Duration age, Duration half_life) {
    return std::exp2(-static_cast<double>(age.count()) / static_cast<double>(half_life.count()));
}

Grouping::Grouping(std::string_view names) {
    for (const std::string& name : split(names, ',')) {
        if (!has(name)) {
            keys.push_back(dimension_named(name));
        }
        if (keys.size() > most_keys) {
            throw Error("group the rows", fmt::format("there are more than {} keys", most_keys), EINVAL);
        }
    }
    if (keys.empty()) {
        throw Error("group the rows", "no key was given", EINVAL);
    }
}

std::string Grouping::names() const {
    std::string list;
    for (const SharedDimension& dimension : keys) {
        list.append(list.empty() ? "" : ",").append(dimension->name());
    }
    return list;
}

bool Grouping::has(std::string_view name) const {
    return std::ranges::any_of(keys, [&](const SharedDimension& key) { return key->name() == name; });
}

Detail Grouping::detail() const {
    Detail finest = Detail::none;
    for (const SharedDimension& dimension : keys) {
        finest = std::max(finest, dimension->key.detail);
    }
    return finest;
}

std::string Grouping::lost_in(const Work& work) const {
    std::string list;
    for (const SharedDimension& dimension : keys) {
        if (dimension->is_lost(work)) {
            list.append(list.empty() ? "" : ",").append(dimension->name());
        }
    }
    return list;
}

Detail Query::detail() const {
    Detail finest = by.detail();
    for (const Filter& filter : filters_of(*this)) {
        finest = std::max(finest, filter.detail());
    }
    return finest;
}

void Query::check(Origin origin) const {
    std::vector<SharedDimension> used = by.keys;
    for (const Filter& filter : filters_of(*this)) {
        used.push_back(filter.dimension);
    }
    for (const SharedDimension& dimension : used) {
        expect_offered(*dimension, origin);
        if ((dimension->subject == Dimension::Subject::cores) != by.of_cores()) {
            throw Error(
                fmt::format("combine {} with {}", by.keys.front()->name(), dimension->name()),
                "counts are kept for each task and for each core, not for each task on each core", EINVAL,
                "A filter of cores (--cpu) goes only with --by core or core-kind, which take no other.");
        }
    }
    if (origin == Origin::live && detail() >= Detail::process && detail() > by.detail()) {
        const char* finer = detail() == Detail::thread ? "thread" : "process";
        throw Error(fmt::format("filter live counts by {}", finer),
                    fmt::format("rows by {} do not keep that key", by.names()), EINVAL,
                    "List threads, or ask history.");
    }
    const auto is_path = [](const SharedDimension& dimension) {
        return dimension->key.type == FieldType::path;
    };
    if (depth && std::ranges::none_of(by.keys, is_path)) {
        throw Error("use a depth", "it cuts cgroup paths, and the rows are not by cgroup", EINVAL,
                    "Add cgroup to the keys.");
    }
}

FieldValue KeyColumn::value(const Work& work) const {
    if (work.detail < detail) {
        return {};
    }
    if (depth && field.type == FieldType::path) {
        return std::string(cut_to_depth(view_of(work.cgroup), *depth));
    }
    if (depth && field.type == FieldType::path_name) {
        const std::string_view path = cut_to_depth(view_of(work.cgroup), *depth);
        return field.read({.cgroup = std::make_shared<const std::string>(path),
                           .labels = work.labels,
                           .cgroup_root = work.cgroup_root});
    }
    FieldValue read = field.read(work);
    const auto* text = field.type == FieldType::workload ? std::get_if<std::string>(&read) : nullptr;
    return text != nullptr && *text == lost_value ? FieldValue() : read;
}

std::vector<KeyColumn> key_columns(const Query& query, Origin origin) {
    std::vector<KeyColumn> columns;
    for (const SharedDimension& dimension : query.by.keys) {
        for (const Field& field : dimension->fields) {
            if (field.only.value_or(origin) != origin) {
                continue;
            }
            // A folded row sums many tasks, so it shows a task's user only if `user` is a key as well.
            const KeyColumn column = {
                field, field.detail == Detail::none ? Detail::none : dimension->key.detail, query.depth};
            const auto same = std::ranges::find_if(
                columns, [&](const KeyColumn& other) { return other.field.name == field.name; });
            if (same == columns.end()) {
                columns.push_back(column);
            } else if (same->field.detail == field.detail) {
                same->detail = std::min(same->detail, column.detail);
            } else if (same->field.detail < field.detail) {
                *same = column;  // a thread's name, rather than its process's
            }
        }
    }
    return columns;
}

}  // namespace cpc
