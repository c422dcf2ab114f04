#include <algorithm>

#include "base/error.hpp"
#include "commands/commands.hpp"
#include "querying/fleet/fleet_history.hpp"
#include "querying/fleet/options.hpp"
#include "querying/listing/trends.hpp"
#include "querying/options.hpp"

namespace cpc::client {
namespace {

/// By cpcq_grouping, and then the fleet's own.
std::vector<std::string> groupings() {
    return {"thread", "process", "core", "user", "cgroup", "command", "core-kind", "host"};
}

Action prepare_for_fleet(const Arguments& arguments, const HttpServer& server, const FleetScope& scope) {
    const std::map<std::string, Key> keys = {
        {"user", Key::user}, {"cgroup", Key::cgroup}, {"command", Key::command}, {"host", Key::host}};
    const auto by = keys.find(arguments.text("--by").value_or("user"));
    if (by == keys.end() || arguments.has("--pid") || arguments.has("--tid") || arguments.has("--cpu")) {
        throw Error("use --fleet", "threads, processes and cores stay on their hosts", 0,
                    "Use --by user, cgroup, command or host, and filter by --uid, --name or --cgroup.");
    }
    FleetHistoryRequest request = {by->second,
                                   arguments.duration("--step"),
                                   {arguments.text("--uid"), arguments.text("--name")},
                                   listing_of(arguments, CPCQ_BY_USER, Listing::Kind::history)};
    std::string cgroup = arguments.text("--cgroup").value_or("");
    cgroup.erase(cgroup.find_last_not_of('/') + 1);
    if (!cgroup.empty()) {
        request.filter.cgroup = cgroup.starts_with('/') ? cgroup : "/" + cgroup;
    }
    return [=] {
        Sheet sheet;
        Fleet::consult(with_password(server, arguments), scope,
                       [&](Fleet& fleet) { sheet = fleet_history(fleet, request); });
        Printer(format_of(arguments)).print(sheet);
        return 0;
    };
}

Action prepare(const Arguments& arguments) {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    std::tie(since, until) = bounds_of(arguments);
    if (const auto server = fleet_of(arguments)) {
        return prepare_for_fleet(arguments, *server, {since, until, labels_of(arguments)});
    }

    const std::vector<std::string> names = groupings();
    const auto by = static_cast<cpcq_grouping>(
        std::find(names.begin(), names.end(), arguments.text("--by").value_or("process")) - names.begin());
    Query query = query_of(arguments, by);
    Listing listing = listing_of(arguments, by, Listing::Kind::history);
    if (since) {
        query.numbers[CPCQ_OPT_SINCE_NS] = since->time_since_epoch().count();
    }
    if (until) {
        query.numbers[CPCQ_OPT_UNTIL_NS] = until->time_since_epoch().count();
    }
    if (const auto step = arguments.duration("--step")) {
        query.numbers[CPCQ_OPT_STEP_NS] = step->count();
        listing.steps = true;
    }
    return [query, listing, endpoint = endpoint_of(arguments), format = format_of(arguments)] {
        const Answer answer = Session(endpoint).history(query);
        Sheet sheet = sheet_of(answer, listing);
        if (listing.steps && format == Format::table) {
            const std::vector<std::string> trends =
                trends_of(answer, listing, query.numbers.at(CPCQ_OPT_STEP_NS));
            sheet.notes.insert(sheet.notes.begin(), trends.begin(), trends.end());
        }
        Printer(format).print(sheet);
        return 0;
    };
}

}  // namespace

Command history_command() {
    const Options own = {
        {"--by", "KEY", "What a row is (default: process; with --fleet, user)", groupings()},
        {"--since", "TIME", "Only the rollups that ended after this"},
        {"--until", "TIME", "Only the rollups that ended by this"},
        {"--step", "DURATION", "A set of rows for each stretch of this length"},
    };
    return {
        .name = "history",
        .summary = "Sum the stored rollups",
        .details =
            "A TIME is 10m, \"10m ago\", now, today, yesterday, 08:00, 2026-12-01 or \"2026-12-01 08:00\", "
            "in\n"
            "local time; or RFC 3339; or @SECONDS since 1970.",
        .examples = {"cpc history --since 10m", "cpc history --by user --since yesterday --until today",
                     "cpc history --by cgroup --since 2026-12-01 --step 1h --format csv"},
        .options = own + task_filter_options() + core_filter_options() + listing_options() + fleet_options(),
        .prepare = prepare,
    };
}

}  // namespace cpc::client
