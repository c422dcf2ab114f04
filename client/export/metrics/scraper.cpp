#include "export/metrics/scraper.hpp"

#include <utility>

#include "base/error.hpp"
#include "export/metrics/counter_families.hpp"
#include "export/metrics/health_families.hpp"
#include "export/metrics/wait_families.hpp"
#include "export/ship/ship_state.hpp"
#include "output/output.hpp"

namespace cpc::client {
namespace {

Exposition page_that_is_up(bool up) {
    Exposition page;
    page.family("cpc_up", "1 if the daemon answered in full. Otherwise there is no other series.")
        .sample(up ? "1" : "0");
    return page;
}

}  // namespace

std::string Scraper::page() const {
    Session session(endpoint_);
    const Document document = session.status();
    const Value status = document.root();
    // An ordinary user's counts would be taken for the whole host's.
    if (status["privileged"].integer() != 1) {
        throw Error("export metrics", "this user sees only their own threads", 0,
                    "Run it as root or as a member of group cpc.");
    }
    const Table cores = session.totals({.by = "core"});
    const Table owners = session.totals({.by = "user,cgroup,namespace,pod,container,unit"});

    // An event that has lost its counter still has totals, and their rate would read as zero.
    std::vector<EventMetric> events = event_metrics(cores.events);
    for (const Value& event : status["events"].members()) {
        if (event["state"].text() == "unavailable") {
            std::erase_if(events,
                          [&](const EventMetric& each) { return each.event == event["name"].text(); });
        }
    }

    Exposition page = page_that_is_up(true);
    write_health_families(page, status, read_shipped_until(ship_directory_));
    write_core_families(page, events, cores);
    write_owner_families(page, events, owners, limit_);
    write_wait_families(page, session, status, limit_);
    return page.take();
}

std::string Scraper::page_or_down() {
    try {
        std::string text = page();
        if (!std::exchange(failure_, {}).empty()) {
            tell_user("the daemon answers again");
        }
        return text;
    } catch (const std::exception& error) {
        if (std::exchange(failure_, error.what()) != error.what()) {
            tell_user(failure_);
        }
        return page_that_is_up(false).take();
    }
}

}  // namespace cpc::client
