#include "querying/options.hpp"

#include <fmt/format.h>

#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"

namespace cpc::client {
namespace {

template <class Id>
std::optional<Id> as_id(std::optional<std::int64_t> number) {
    return number ? std::optional(static_cast<Id>(*number)) : std::nullopt;
}

Condition condition_of(const std::string& typed, Origin origin) {
    const std::size_t sign = typed.find_first_of("!=~<>");
    const std::size_t after = typed.find_first_not_of("!=~<>", sign);
    const std::string comparison = typed.substr(std::min(sign, typed.size()), after - sign);
    if (comparison != "=" && comparison != "==") {
        throw Error("use " + quote(typed),
                    comparison.empty() ? "it is not KEY=PATTERN" : "there is no " + comparison + ", only =",
                    0, "An example is 'cgroup=/system.slice/*'.");
    }
    const std::string key(trimmed(std::string_view(typed).substr(0, sign)));
    Condition condition = {std::string(dimension_named(key).name()),
                           {std::string(trimmed(std::string_view(typed).substr(sign + comparison.size())))}};
    if (key == "user" && origin != Origin::fleet && !has_wildcard(condition.patterns[0])) {
        condition.patterns = {std::to_string(parse_user(condition.patterns[0]))};
    }
    return condition;
}

}  // namespace

Endpoint endpoint_of(const Arguments& arguments) {
    const auto timeout =
        std::chrono::ceil<std::chrono::milliseconds>(arguments.duration("--timeout").value_or(Duration()));
    return {arguments.text("--socket"), timeout.count() > INT_MAX ? -1 : static_cast<int>(timeout.count())};
}

Options history_options(const std::string& default_keys) {
    Option by = {
        "--by", "KEY[,KEY]", "What a row is (default: " + default_keys + ")", {}, Option::Takes::list};
    for (const Dimension& dimension : dimensions()) {
        by.choices.emplace_back(dimension.name());
    }
    return {by,
            {"--depth", "N", "Cut cgroup paths to N levels, and sum what is below"},
            {"--since", "TIME", "Only the rollups that ended after this"},
            {"--until", "TIME", "Only the rollups that ended by this"}};
}

Options task_filter_options() {
    return {
        {"--where",
         "KEY=PATTERN",
         "Only work whose key matches; * is any text and ? one character",
         {},
         Option::Takes::repeats},
        {"--pid", "N", "Only this process"},
        {"--tid", "N", "Only this thread"},
        {"--uid", "USER", "Only this user, by number or name"},
        {"--name", "NAME", "Only this whole name: a thread's in a list of threads, else a process's"},
        {"--cgroup", "PATH", "Only this cgroup and those below it"},
    };
}

Options core_filter_options() {
    return {{"--cpu", "N", "Only this core"}};
}

Query query_of(const Arguments& arguments, const Grouping& default_keys, Origin origin) {
    const auto [since, until] = bounds_of(arguments);
    Query query = {
        .by = arguments.parsed("--by", [](const std::string& names) { return Grouping(names); })
                  .value_or(default_keys),
        .depth = arguments.integer("--depth", 0, INT_MAX),
        .pid = as_id<Pid>(arguments.integer("--pid", 1, INT_MAX)),
        .tid = as_id<Tid>(arguments.integer("--tid", 1, INT_MAX)),
        .cpu = as_id<Cpu>(arguments.integer("--cpu", 0, INT_MAX)),
        .name = arguments.text("--name"),
        .cgroup = arguments.text("--cgroup"),
        .limit = arguments.integer("--limit", 1, INT_MAX),
        .period = {since, until, arguments.duration("--step")},
    };
    if (query.cgroup && !query.cgroup->starts_with('/')) {
        query.cgroup->insert(0, 1, '/');
    }
    // This host's users say nothing of a fleet's.
    if (const auto user = arguments.text("--uid"); user && origin == Origin::fleet) {
        query.where.push_back({"user", {*user}});
    } else {
        query.uid = as_id<Uid>(arguments.parsed("--uid", parse_user));
    }
    try {
        for (const std::string& typed : arguments.all("--where")) {
            query.where.push_back(condition_of(typed, origin));
        }
    } catch (const Error& error) {
        throw error.within("--where");
    }
    query.check(origin);
    return query;
}

bool is_filtered(const Query& query) {
    return !filters_of(query).empty();
}

std::string filters_text(const Query& query) {
    std::vector<std::string> filters;
    for (const Filter& filter : filters_of(query)) {
        const std::string& value = filter.wildcards.empty() ? *filter.literals.begin() : filter.wildcards[0];
        filters.push_back(
            fmt::format("{}={}{}", filter.dimension->name(), value, filter.prefix ? " or below" : ""));
    }
    return fmt::format("{}", fmt::join(filters, " and "));
}

Options listing_options() {
    return {{"--limit", "N", "Only the N busiest rows"},
            {"--charged", "", "Add what is charged, where SMT siblings split the time that they share"}};
}

Listing listing_of(const Arguments& arguments, Listing::Kind kind) {
    Listing listing = {.kind = kind,
                       .format = format_of(arguments),
                       .limit = arguments.integer("--limit", 1, INT_MAX),
                       .step = arguments.duration("--step"),
                       .charged = arguments.has("--charged")};
    if (const auto name = arguments.text("--name"); name && name->size() > longest_name) {
        listing.notes.push_back(
            "The kernel keeps only the first 15 bytes of a name, so this is all that ran as " +
            quote(name->substr(0, longest_name)) + ".");
    }
    return listing;
}

}  // namespace cpc::client
