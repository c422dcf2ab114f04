#include "commands/commands.hpp"
#include "export/metrics/http_server.hpp"
#include "export/metrics/scraper.hpp"
#include "export/ship/ship_state.hpp"
#include "output/output.hpp"
#include "querying/options.hpp"

namespace cpc::client {
namespace {

constexpr std::int64_t default_series_limit = 500;
constexpr std::int64_t greatest_series_limit = 100'000;
/// Below Prometheus's scrape timeout of 10 s, so that a hung daemon is reported as down.
constexpr int scrape_timeout_ms = 5000;

Action prepare_metrics(const Arguments& arguments) {
    const auto listen = arguments.text("--listen");
    Endpoint endpoint = endpoint_of(arguments);
    if (listen && !arguments.has("--timeout")) {
        endpoint.timeout_ms = scrape_timeout_ms;
    }
    const Scraper scraper(
        endpoint, arguments.integer("--limit", 0, greatest_series_limit).value_or(default_series_limit),
        arguments.text("--ship-dir").value_or(default_ship_directory));
    if (!listen) {
        return [scraper] {
            Output().write(scraper.page());
            return 0;
        };
    }
    return [scraper, address = parse_listen_address(*listen)]() -> int {
        serve_metrics(address, [own = scraper]() mutable { return own.page_or_down(); });
    };
}

}  // namespace

Command metrics_command() {
    return {
        .name = "metrics",
        .summary = "Print or serve metrics for Prometheus",
        .details =
            "Counters for each core, user and cgroup, and the daemon's health. It takes root or group cpc.\n"
            "With --listen, whoever can connect sees them all, and --timeout is 5s unless given.",
        .examples = {"cpc metrics", "cpc metrics --listen 9752"},
        .options = {{"--listen", "ADDR", "Serve /metrics at PORT on loopback, or at IP:PORT"},
                    {"--limit", "N",
                     "Name the N largest users or cgroups of a metric, and sum the rest (default: " +
                         std::to_string(default_series_limit) + ")"},
                    {"--ship-dir", "DIR",
                     std::string("Where `cpc ship` keeps its state (default: ") + default_ship_directory +
                         ")"}},
        .formats = {},
        .prepare = prepare_metrics,
    };
}

}  // namespace cpc::client
