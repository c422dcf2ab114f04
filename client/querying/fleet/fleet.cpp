#include "querying/fleet/fleet.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "querying/fleet/chain.hpp"

namespace cpc::client {
namespace {

std::string sql_ends_in(const Period& period) {
    return "end_ns > " + std::to_string(period.start.time_since_epoch().count()) +
           " AND end_ns <= " + std::to_string(period.end.time_since_epoch().count());
}

constexpr std::array<std::string_view, 3> first_events = {"cpu-time", "context-switches", "migrations"};

}  // namespace

void Fleet::consult(const HttpServer& server, const FleetScope& scope,
                    const std::function<void(Fleet&)>& read) {
    constexpr int attempts = 5;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        Fleet fleet(server, scope);
        read(fleet);
        if (superseded_batches(fleet.server_) == fleet.superseded_) {
            return;
        }
    }
    throw Error("sum the fleet", "hosts keep replacing batches while they are being read", 0,
                "Try again once they have caught up.");
}

Fleet::Fleet(const HttpServer& server, const FleetScope& scope)
    : server_(server), superseded_(superseded_batches(server_)) {
    if (!superseded_.empty()) {
        counting_ = " AND batch NOT IN (" + sql_list(superseded_) + ")";
    }
    for (const std::string& label : scope.labels) {
        counting_ += " AND has(labels, " + sql_text(label) + ")";
    }
    read_hosts(scope);
    if (survey_.recorded) {
        read_events(*survey_.recorded);
        return;
    }
    for (const std::string_view name : first_events) {
        events_.push_back({std::string(name), events_.size(), "unavailable", "no batch in this period", 0});
    }
}

ResultRows Fleet::select(const std::string& columns, const char* level, const Period& period,
                         const std::string& rest) {
    return server_.select("SELECT " + columns + " FROM " + server_.table() + " WHERE level = '" + level +
                          "' AND day >= toDate(" + std::to_string(day_ending(period.start)) +
                          ") AND day <= toDate(" + std::to_string(day_ending(period.end)) + ") AND " +
                          sql_ends_in(period) + counting_ + rest);
}

void Fleet::read_hosts(const FleetScope& scope) {
    const std::string within =
        sql_ends_in({scope.since.value_or(WallTime{}), scope.until.value_or(WallTime::max())});
    ResultRows rows = server_.select(
        "SELECT run, argMax(host_id, end_ns), argMax(host, end_ns), max(step_ns), min(start_ns), "
        "max(end_ns), "
        "minIf(start_ns, " +
        within +
        " AS inside), maxIf(end_ns, inside), sumIf(elapsed_ns, inside), "
        "maxIf(end_ns - start_ns, inside) FROM " +
        server_.table() + " WHERE level = 'batch' AND elapsed_ns > 0" + counting_ + " GROUP BY run");
    std::vector<RunHeard> runs;
    while (rows.more()) {
        RunHeard run = {rows.number<std::uint64_t>(),
                        rows.number<std::uint64_t>(),
                        rows.text(),
                        rows.duration(),
                        {rows.time(), rows.time()}};
        const Period period = {rows.time(), rows.time()};
        run.elapsed = rows.duration();
        run.resolution = rows.duration();
        if (run.elapsed != Duration{}) {
            run.within = period;
            const Period so_far = survey_.recorded.value_or(period);
            // A clock that was set back can end a batch before it begins.
            survey_.recorded = {std::min({so_far.start, period.start, period.end - Duration(1)}),
                                std::max(so_far.end, period.end)};
            survey_.resolution = std::max(survey_.resolution, run.resolution);
        }
        runs.push_back(std::move(run));
    }

    const WallTime now = std::chrono::system_clock::now();
    Hosts hosts = hosts_of(std::move(runs), scope.since, scope.until, now);
    host_names_ = std::move(hosts.names);
    survey_.subject = std::to_string(hosts.reporting) + (hosts.reporting == 1 ? " host" : " hosts");
    survey_.elapsed = hosts.elapsed;
    survey_.notes = std::move(hosts.notes);
    if (!survey_.recorded) {
        const WallTime end = scope.until.value_or(now);
        survey_.period = {std::min(scope.since.value_or(end), end), end};
        return;
    }
    Period& recorded = *survey_.recorded;
    survey_.notes.insert(survey_.notes.begin(), "This is the work of " + survey_.subject + ".");
    survey_.period = {std::min(recorded.start, scope.since.value_or(recorded.start)), recorded.end};
    // The first batch may begin before `since`. Reading from there could take in others that ended too early.
    recorded.start = std::max(recorded.start, scope.since.value_or(recorded.start));
}

void Fleet::read_events(const Period& period) {
    ResultRows rows = select(
        "event, count(), sum(cores_ns), sum(cores_ns * coverage), min(coverage), max(state = 'counting'), "
        "max(state = 'scaled'), max(state = 'paused'), max(reason)",
        "event", period,
        " GROUP BY event ORDER BY event != 'cpu-time', event != 'context-switches', "
        "event != 'migrations', event");
    std::uint64_t all_batches = 0;
    double all_ns = 0;
    while (rows.more()) {
        Unit& event = events_.emplace_back(Unit{rows.text(), events_.size()});
        const auto batches = rows.number<std::uint64_t>();
        const auto cores_ns = rows.number<double>();
        const auto measured_ns = rows.number<double>();
        const bool throughout = rows.number<double>() >= 1;
        const bool counting = rows.number<std::uint8_t>() != 0;
        const bool scaled = rows.number<std::uint8_t>() != 0;
        const bool paused = rows.number<std::uint8_t>() != 0;
        event.reason = rows.text();
        event.state = scaled ? "scaled" : counting ? "counting" : paused ? "paused" : "unavailable";
        if (event.event == 0) {
            all_batches = batches;
            all_ns = cores_ns;
        }
        if (batches == all_batches) {
            everywhere_.insert(event.name);
        } else if (event.reason.empty()) {
            event.reason = "not among the configured events of every host";
        }
        constexpr double nearly_all = 1 - 1e-12;
        event.coverage = throughout && batches == all_batches ? 1
                         : all_ns > 0                         ? std::min(measured_ns / all_ns, nearly_all)
                                                              : 0;
    }
    if (events_.empty()) {
        throw Error("sum the fleet", "its batches were deleted while they were being read");
    }
}

std::vector<std::string> Fleet::hosts_without(const Unit& event) {
    if (event.coverage >= 1 || !survey_.recorded) {
        return {};
    }
    const std::string name = sql_text(event.name);
    ResultRows rows =
        select("any(run), any(host)", "event", *survey_.recorded,
               " AND event IN ('cpu-time', " + name + ") GROUP BY host_id HAVING countIf(event = " + name +
                   " AND state IN ('counting', 'scaled')) = 0");
    std::vector<std::string> hosts;
    while (rows.more()) {
        const auto run = rows.number<std::uint64_t>();
        hosts.push_back(quote(host_of(run, rows.text())));
    }
    std::sort(hosts.begin(), hosts.end());
    return hosts;
}

std::string Fleet::host_of(std::uint64_t run, const std::string& given_name) const {
    const auto found = host_names_.find(run);
    return found != host_names_.end() ? found->second : given_name;
}

}  // namespace cpc::client
