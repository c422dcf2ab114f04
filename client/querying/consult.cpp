#include "querying/consult.hpp"

#include <sys/utsname.h>

#include "querying/fleet/fleet.hpp"
#include "querying/fleet/options.hpp"
#include "querying/options.hpp"

namespace cpc::client {
namespace {

class DaemonHistory : public HistorySource {
public:
    DaemonHistory(const Endpoint& endpoint, const HistoryPeriod& period)
        : session_(endpoint), period_{period.since, period.until} {}

    Overview overview() override {
        utsname host{};
        uname(&host);
        Overview overview = {history({.by = "user", .limit = 0, .period = period_}), host.nodename};
        Table& table = overview.table;
        if (!table.resolution) {
            table.events = events_of(session_.status().root()["events"]);
            table.notes.clear();
            return overview;
        }
        Span& recorded = overview.recorded.emplace(table.period);
        for (const Span& gap : table.gaps) {
            recorded.start = gap.start == table.period.start ? gap.end : recorded.start;
            recorded.end = gap.end == table.period.end ? gap.start : recorded.end;
        }
        // The first rollup may begin before `since`. Asking from there could add rollups that ended too
        // early.
        recorded.start = std::max(recorded.start, period_.since.value_or(recorded.start));
        return overview;
    }

    Table history(const Query& query) override { return session_.history(query); }
    std::vector<std::string> hosts_without(const EventStatus& /*event*/) override { return {}; }

private:
    Session session_;
    HistoryPeriod period_;
};

}  // namespace

Origin origin_of(const Arguments& arguments) {
    return arguments.has("--fleet") ? Origin::fleet : Origin::history;
}

Consult consult_of(const Arguments& arguments) {
    if (const auto server = fleet_of(arguments)) {
        return [arguments, server = *server, labels = labels_of(arguments)](const Query& query,
                                                                            const auto& read) {
            Fleet::consult(with_password(server, arguments), query, labels, read);
        };
    }
    return [endpoint = endpoint_of(arguments)](const Query& query, const auto& read) {
        DaemonHistory history(endpoint, query.period);
        read(history);
    };
}

}  // namespace cpc::client
