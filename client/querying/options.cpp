#include "querying/options.hpp"

#include <climits>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"

namespace cpc::client {

Endpoint endpoint_of(const Arguments& arguments) {
    const auto timeout =
        std::chrono::ceil<std::chrono::milliseconds>(arguments.duration("--timeout").value_or(Duration()));
    return {arguments.text("--socket"), timeout.count() > INT_MAX ? -1 : static_cast<int>(timeout.count())};
}

Options task_filter_options() {
    return {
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

Query query_of(const Arguments& arguments, cpcq_grouping by) {
    for (const Option& option : of_cores(by) ? task_filter_options() : core_filter_options()) {
        if (arguments.has(option.name)) {
            throw Error("use " + option.name,
                        of_cores(by) ? "cores take no filter but --cpu" : "it goes only with --by core");
        }
    }
    Query query = {by};
    for (const auto& [option, number] : {std::pair{CPCQ_OPT_PID, arguments.integer("--pid", 1, INT_MAX)},
                                         std::pair{CPCQ_OPT_TID, arguments.integer("--tid", 1, INT_MAX)},
                                         std::pair{CPCQ_OPT_UID, arguments.user("--uid")},
                                         std::pair{CPCQ_OPT_CPU, arguments.integer("--cpu", 0, INT_MAX)}}) {
        if (number) {
            query.numbers[option] = *number;
        }
    }
    if (const auto name = arguments.text("--name")) {
        query.texts[CPCQ_OPT_NAME] = *name;
    }
    if (const auto cgroup = arguments.text("--cgroup")) {
        query.texts[CPCQ_OPT_CGROUP] = cgroup->starts_with('/') ? *cgroup : "/" + *cgroup;
    }
    return query;
}

Options listing_options() {
    return {{"--limit", "N", "Only the N busiest rows"},
            {"--charged", "", "Add what is charged, where SMT siblings split the time that they share"}};
}

Listing listing_of(const Arguments& arguments, cpcq_grouping by, Listing::Kind kind) {
    Listing listing = {.by = by, .kind = kind, .cores_in_order = format_of(arguments) != Format::table};
    listing.charged = arguments.has("--charged");
    listing.limit = arguments.integer("--limit", 1, INT_MAX).value_or(listing.limit);
    if (const auto name = arguments.text("--name"); name && name->size() > longest_name) {
        listing.notes.push_back("The kernel keeps only the first 15 bytes of a name: try --name " +
                                quote(name->substr(0, longest_name)) + ".");
    }
    return listing;
}

}  // namespace cpc::client
