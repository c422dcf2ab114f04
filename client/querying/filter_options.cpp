#include "querying/filter_options.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "model/filter.hpp"
#include "model/workload_keys.hpp"

namespace cpc::client {
namespace {

/// The columns and flags whose names people also type as keys, each with its dimension.
const std::map<std::string, std::string> key_aliases = {
    {"pid", "process"}, {"tid", "thread"}, {"uid", "user"}, {"cpu", "core"}, {"name", "command"}};

/// The name of a dimension or of an alias. Throws Error.
std::string key_spelled(std::string_view typed) {
    if (const std::size_t colon = typed.find(':'); choice_spelled(typed.substr(0, colon), {"label"})) {
        if (colon == std::string_view::npos) {
            throw Error("use the key " + quote(typed), "it does not say which label", 0,
                        "Write it like label:team.");
        }
        return dimension_named(std::string(label_prefix).append(typed.substr(colon + 1)))->name();
    }
    std::vector<std::string> keys;
    for (const SharedDimension& dimension : dimensions()) {
        keys.push_back(dimension->name());
    }
    for (const auto& [alias, dimension] : key_aliases) {
        keys.push_back(alias);
    }
    const auto key = choice_spelled(typed, keys);
    return key ? *key : dimension_named(typed)->name();
}

std::string without_alias(const std::string& key) {
    const auto alias = key_aliases.find(key);
    return alias != key_aliases.end() ? alias->second : key;
}

/// Parses a list such as "1,2", or what pgrep and pidof print. The numbers come back in their usual spelling.
std::vector<std::string> parse_id_list(const std::string& list, Count least) {
    std::vector<std::string> ids;
    for (const std::string& item : list_items(list)) {
        const auto id = parse_count(item);
        if (!id || *id < least || *id > INT_MAX) {
            throw Error("read " + quote(item), "it is not a whole number from " + to_decimal(least) + " to " +
                                                   std::to_string(INT_MAX));
        }
        ids.push_back(to_decimal(*id));
    }
    if (ids.empty()) {
        throw Error("read " + quote(list), "it has no number");
    }
    return ids;
}

/// A query has a member for one id of each kind. A list needs a condition.
template <class Id>
void add_id_filter(const std::vector<std::string>& ids, const std::string& key, std::optional<Id>& single,
                   Query& query) {
    if (ids.size() == 1 && !single) {
        single = static_cast<Id>(std::stoi(ids[0]));
    } else {
        query.where.push_back({key, ids});
    }
}

/// `key` is pid, tid or cpu.
void add_id_filter(const std::string& key, const std::string& list, Query& query) {
    const std::vector<std::string> ids = parse_id_list(list, key == "cpu" ? 0 : 1);
    if (key == "pid") {
        add_id_filter(ids, without_alias(key), query.pid, query);
    } else if (key == "tid") {
        add_id_filter(ids, without_alias(key), query.tid, query);
    } else {
        add_id_filter(ids, without_alias(key), query.cpu, query);
    }
}

void add_condition(const std::string& typed, Origin origin, Query& query) {
    const std::size_t sign = typed.find_first_of("!=~<>");
    const std::size_t after = typed.find_first_not_of("!=~<>", sign);
    const std::string comparison = typed.substr(std::min(sign, typed.size()), after - sign);
    if (comparison != "=" && comparison != "==") {
        throw Error("use " + quote(typed),
                    comparison.empty() ? "it is not KEY=PATTERN" : "there is no " + comparison + ", only =",
                    0, "An example is 'cgroup=/system.slice/*'.");
    }
    const std::string key = key_spelled(trimmed(std::string_view(typed).substr(0, sign)));
    std::string pattern(trimmed(std::string_view(typed).substr(sign + comparison.size())));
    if (key == "pid" || key == "tid" || key == "cpu") {
        add_id_filter(key, pattern, query);
        return;
    }
    const std::string dimension = key == "name" && query.by.has("thread") ? "thread" : without_alias(key);
    if (dimension == "user" && origin != Origin::fleet && !has_wildcard(pattern)) {
        pattern = std::to_string(parse_user(pattern));
    }
    query.where.push_back({dimension, {pattern}});
}

void add_user_filter(const Arguments& arguments, Origin origin, Query& query) {
    if (arguments.has("--uid") && arguments.has("--user")) {
        throw Error("use --user", "--uid is given too, and they are the same option");
    }
    const std::string option = arguments.has("--user") ? "--user" : "--uid";
    // This host's users say nothing of a fleet's.
    if (const auto user = arguments.text(option); user && origin == Origin::fleet) {
        query.where.push_back({"user", {*user}});
    } else if (const auto uid = arguments.parsed(option, parse_user)) {
        query.uid = static_cast<Uid>(*uid);
    }
}

}  // namespace

Grouping parse_keys(const std::string& list) {
    std::string names;
    for (const std::string& typed : list_items(list)) {
        names += (names.empty() ? "" : ",") + without_alias(key_spelled(typed));
    }
    return Grouping(names);
}

Options task_filter_options() {
    return {
        {"--where",
         "KEY=PATTERN",
         "Only work whose key matches; * is any text and ? one character",
         {},
         Option::Takes::repeats},
        {"--pid", "N[,N]", "Only these processes", {}, Option::Takes::list},
        {"--tid", "N[,N]", "Only these threads", {}, Option::Takes::list},
        {"--user", "USER", "Only this user, by name or number"},
        {"--uid", "USER", "The same as --user"},
        {"--name", "NAME", "Only this whole name: a thread's in a list of threads, else a process's"},
        {"--cgroup", "PATH", "Only this cgroup and those below it"},
    };
}

Options core_filter_options() {
    return {{"--cpu", "N[,N]", "Only these cores", {}, Option::Takes::list}};
}

void read_filters(const Arguments& arguments, Origin origin, Query& query) {
    query.name = arguments.text("--name");
    query.cgroup = arguments.text("--cgroup");
    if (query.cgroup == "") {
        throw Error("use --cgroup", "the path is empty", 0, "The root is \"/\".");
    }
    if (query.cgroup && !query.cgroup->starts_with('/')) {
        query.cgroup->insert(0, 1, '/');
    }
    add_user_filter(arguments, origin, query);
    for (const std::string key : {"pid", "tid", "cpu"}) {
        try {
            if (const auto list = arguments.text("--" + key)) {
                add_id_filter(key, *list, query);
            }
        } catch (const Error& error) {
            throw error.within("--" + key);
        }
    }
    try {
        for (const std::string& typed : arguments.all("--where")) {
            add_condition(typed, origin, query);
        }
    } catch (const Error& error) {
        throw error.within("--where");
    }
}

}  // namespace cpc::client
