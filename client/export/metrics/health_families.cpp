#include "export/metrics/health_families.hpp"

#include <algorithm>

#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

void write_event_health(Exposition& page, const std::vector<Value>& events) {
    page.family("cpc_event_state", "1 for the state that each event is in now, and 0 for the others.");
    for (const Value& event : events) {
        for (const char* state : {"counting", "scaled", "paused", "unavailable"}) {
            page.sample(event["state"].text() == state ? "1" : "0",
                        metric_label("event", event["name"].text()) + ',' + metric_label("state", state));
        }
    }
    page.family("cpc_event_coverage_ratio", "The fraction of CPU time for which each event is on a counter.");
    for (const Value& event : events) {
        if (const auto coverage = event["coverage"].real()) {
            page.sample(JsonWriter().real(*coverage).take(), metric_label("event", event["name"].text()));
        }
    }
}

bool all_books_balance(const std::vector<Value>& books) {
    return std::ranges::all_of(books, [](const Value& book) {
        const auto part = [&](const char* key) { return book[key].count().value_or(0); };
        return part("threads") + part("idle") + part("unattributed") == part("cores");
    });
}

}  // namespace

void write_health_families(Exposition& page, const Value& status, std::optional<WallTime> shipped_until) {
    const auto number = [&](const char* name, const Value& value, const char* help) {
        if (const auto count = value.count()) {
            const bool time = std::string_view(name).find("_seconds") != std::string_view::npos;
            page.family(name, help).sample(time ? metric_seconds(*count) : to_decimal(*count));
        }
    };
    page.family("cpc_build_info", "The daemon's version.")
        .sample("1", metric_label("version", status["version"].text()));
    number("cpc_start_time_seconds", status["started_ns"], "When counting began, since 1970.");
    write_event_health(page, status["events"].members());
    page.family("cpc_books_balanced", "1 if threads + idle + unattributed = cores for every event.")
        .sample(all_books_balance(status["books"].members()) ? "1" : "0");
    page.family("cpc_warnings", "How many warnings cpc status shows.")
        .sample(std::to_string(status["warnings"].members().size()));
    number("cpc_switch_overhead_seconds", status["overhead"]["switch_ns"],
           "The mean time that counting adds to a context switch.");
    number("cpc_daemon_cpu_seconds_total", status["overhead"]["daemon_cpu_ns"], "The daemon's own CPU time.");
    number("cpc_threads", status["live_threads"], "The live threads that the daemon knows.");
    number("cpc_threads_limit", status["max_threads"], "The room in the thread table.");
    number("cpc_store_bytes", status["store_bytes"], "The size of the database.");
    number("cpc_store_limit_bytes", status["max_disk_bytes"], "The cap on the size of the database.");
    number("cpc_rollup_interval_seconds", status["interval_ns"], "The time between rollups.");
    number("cpc_last_rollup_timestamp_seconds", status["last_rollup_ns"],
           "The end of the last rollup, since 1970.");
    if (const auto last = status["last_rollup_ns"].integer(); last && shipped_until) {
        const std::int64_t shipped = shipped_until->time_since_epoch().count();
        page.family("cpc_ship_lag_seconds",
                    "From the last rollup that cpc ship has delivered to the last one made.")
            .sample(metric_seconds(*last > shipped ? *last - shipped : 0));
    }
}

}  // namespace cpc::client
