#include "commands/commands.hpp"
#include "querying/consult.hpp"
#include "querying/fleet/options.hpp"
#include "querying/options.hpp"

namespace cpc::client {
namespace {

Action prepare(const Arguments& arguments) {
    const Origin origin = origin_of(arguments);
    return [consult = consult_of(arguments),
            query = query_of(arguments, origin == Origin::fleet ? "user" : "process", origin),
            listing = listing_of(arguments, Listing::Kind::history)] {
        Table table;
        consult(query, [&](HistorySource& source) { table = source.history(query); });
        Printer(listing.format).print(sheet_of(table, listing));
        return 0;
    };
}

}  // namespace

Command history_command() {
    const Options own = history_options("process; with --fleet, user") +
                        Options{{"--step", "DURATION", "A set of rows for each stretch of this length"}};
    return {
        .name = "history",
        .summary = "Sum the stored rollups",
        .details =
            "A TIME is 10m, \"10m ago\", now, today, yesterday, \"last month\", \"this week\", 08:00,\n"
            "2026-12, 2026-12-01 or \"2026-12-01 08:00\", in local time; or RFC 3339; or @SECONDS since\n"
            "1970. A day, week, month or year stands for its start, with --until too.",
        .examples = {"cpc history --since 10m",
                     "cpc history --by user --since 'last month' --until 'this month'",
                     "cpc history --by user,cgroup --depth 2 --where 'cgroup=/system.slice/*' --limit 10",
                     "cpc history --by cgroup --since 2026-12-01 --step 1h --format csv"},
        .options = own + task_filter_options() + core_filter_options() + listing_options() + fleet_options(),
        .prepare = prepare,
    };
}

}  // namespace cpc::client
