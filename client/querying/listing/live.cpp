#include "querying/listing/live.hpp"

#include <climits>

#include "querying/options.hpp"

namespace cpc::client {

Options live_options(cpcq_grouping by) {
    const Options repeating = {
        {"--interval", "DURATION", "Print what each interval gains, in place of the totals"},
        {"--count", "N", "Stop after N intervals"},
    };
    const Options tasks = {
        {"--exited", "", "Add those that have exited"},
        {"--active", "", "Leave out those that did not run in the interval"},
    };
    return (by == CPCQ_BY_CORE ? core_filter_options() : task_filter_options() + tasks) + repeating +
           listing_options();
}

Action prepare_live(const Arguments& arguments, cpcq_grouping by) {
    arguments.require_with("--count", "--interval");
    arguments.require_with("--active", "--interval");
    const auto interval = arguments.duration("--interval");
    const auto count = arguments.integer("--count", 1, INT_MAX);

    Query query = query_of(arguments, by);
    if (interval) {
        query.numbers[CPCQ_OPT_INTERVAL_NS] = interval->count();
    }
    if (arguments.has("--exited")) {
        query.numbers[CPCQ_OPT_EXITED] = 1;
    }
    if (arguments.has("--active")) {
        query.numbers[CPCQ_OPT_ACTIVE] = 1;
    }
    const Listing listing =
        listing_of(arguments, by, interval ? Listing::Kind::interval : Listing::Kind::totals);

    return [query, listing, count, endpoint = endpoint_of(arguments), format = format_of(arguments)] {
        Session session(endpoint);
        Printer printer(format);
        if (listing.kind == Listing::Kind::totals) {
            printer.print(sheet_of(session.totals(query), listing));
            return 0;
        }
        session.watch(query);
        for (std::int64_t printed = 0; !count || printed < *count;) {
            if (const auto answer = session.next()) {
                printer.print(sheet_of(*answer, listing));
                ++printed;
            }
        }
        return 0;
    };
}

}  // namespace cpc::client
