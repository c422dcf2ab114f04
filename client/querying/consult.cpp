#include "querying/consult.hpp"

#include <sys/utsname.h>

#include <utility>

#include "querying/filter_notes.hpp"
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
            std::erase_if(table.notes, says_nothing_is_stored);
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

    Count capacity(const Span& period) override {
        const Table cores = history({.by = "core-kind", .period = {period.start, period.end}});
        const Count all = cores.total(cpu_time_column).value + cores.total(cpu_time_column, Part::idle).value;
        return static_cast<Count>(static_cast<long double>(all) *
                                  session_.status().root()["capacity"].real().value_or(1));
    }

private:
    Session session_;
    HistoryPeriod period_;
};

/// Adds the notes on the filters to a source's answers. Only the first is that of the whole question: later
/// ones are parts of it, and may be empty although the filters match.
class HistoryWithFilterNotes : public HistorySource {
public:
    explicit HistoryWithFilterNotes(HistorySource& source) : source_(source) {}

    Overview overview() override { return source_.overview(); }

    Table history(const Query& query) override {
        const bool first = !std::exchange(asked_, true);
        Table table = source_.history(query);
        add_cut_name_notes(query, table);
        if (first) {
            add_empty_answer_notes(query, table);
        }
        return table;
    }

    std::vector<std::string> hosts_without(const EventStatus& event) override {
        return source_.hosts_without(event);
    }

    Count capacity(const Span& period) override { return source_.capacity(period); }

private:
    HistorySource& source_;
    bool asked_ = false;
};

}  // namespace

Origin origin_of(const Arguments& arguments) {
    return arguments.has("--fleet") ? Origin::fleet : Origin::history;
}

Consult consult_of(const Arguments& arguments) {
    if (const auto server = fleet_of(arguments)) {
        return [arguments, server = *server, labels = labels_of(arguments)](const Query& query,
                                                                            const auto& read) {
            Fleet::consult(with_password(server, arguments), query, labels, [&](HistorySource& fleet) {
                HistoryWithFilterNotes noted(fleet);
                read(noted);
            });
        };
    }
    return [endpoint = endpoint_of(arguments)](const Query& query, const auto& read) {
        DaemonHistory history(endpoint, query.period);
        HistoryWithFilterNotes noted(history);
        read(noted);
    };
}

}  // namespace cpc::client
