#pragma once

#include <set>

#include "querying/fleet/clickhouse.hpp"
#include "querying/fleet/hosts.hpp"

namespace cpc::client {

/// A batch counts in the period in which it ends.
struct FleetScope {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    std::vector<std::string> labels;
};

/// What ClickHouse has of a period: its hosts and events, and which batches count.
class Fleet {
public:
    /// Calls `read` with a fleet, and again with a new one if a batch was superseded meanwhile: ClickHouse
    /// has no transactions, and sums would then have had both batches. Throws Error.
    static void consult(const HttpServer& server, const FleetScope& scope,
                        const std::function<void(Fleet&)>& read);

    /// All but the unit.
    const Survey& survey() const { return survey_; }
    /// cpu-time, context-switches and migrations come first. Coverage is of all hosts' time.
    const std::vector<Unit>& events() const { return events_; }
    /// Whether every batch has the event, counted or not.
    bool everywhere(const std::string& event) const { return everywhere_.contains(event); }
    /// The hosts that never counted the event in the period, in quotes.
    std::vector<std::string> hosts_without(const Unit& event);
    std::string host_of(std::uint64_t run, const std::string& given_name) const;

    /// SELECT `columns` of the rows at `level` of the batches that count in `period`. `rest` continues WHERE.
    ResultRows select(const std::string& columns, const char* level, const Period& period,
                      const std::string& rest);

private:
    Fleet(const HttpServer& server, const FleetScope& scope);
    void read_hosts(const FleetScope& scope);
    void read_events(const Period& period);

    ClickHouse server_;
    std::set<std::uint64_t> superseded_;
    std::string counting_;  ///< conditions, each after AND
    Survey survey_;
    std::vector<Unit> events_;
    std::set<std::string> everywhere_;
    std::map<std::uint64_t, std::string> host_names_;
};

}  // namespace cpc::client
