#include "export/metrics/wait_families.hpp"

#include <map>

#include "base/error.hpp"
#include "export/metrics/counter_families.hpp"
#include "output/readable.hpp"

namespace cpc::client {

void write_wait_families(Exposition& page, Session& session, const Value& status, std::size_t limit) {
    using namespace std::chrono_literals;
    const WallTime last_rollup(Duration(status["last_rollup_ns"].integer().value_or(0)));
    Table waits;
    try {
        waits = session.waits(
            {.by = "cgroup,namespace,pod,container,unit",
             .limit = limit,
             .period = {.since = (status["last_rollup_ns"].is_null() ? std::chrono::system_clock::now()
                                                                     : last_rollup) -
                                 1min}});
    } catch (const Error&) {
        // The daemon's warnings, which have a metric, say what ails the store.
        return;
    }
    std::map<std::string, std::size_t> rows;
    for (std::size_t row = 0; row < waits.rows() && waits.elapsed > 0s; ++row) {
        const Amount wait = waits.count(row, waits.event_index("wait-time"));
        if (const std::string labels = cgroup_labels(waits, row); !labels.empty() && wait.value != 0) {
            rows.try_emplace(labels, row);
        }
    }
    page.family("cpc_cgroup_waiting_threads",
                "The mean number of threads that waited for a CPU in the last minute.");
    for (const auto& [labels, row] : rows) {
        for (const std::string cause : {"neighbour", "own", "throttled", "unknown"}) {
            const auto ns = static_cast<double>(waits.integer(row, (cause + "_ns").c_str()).value_or(0));
            page.sample(fixed(ns / static_cast<double>(waits.elapsed.count()), 6),
                        labels + ',' + metric_label("cause", cause));
        }
    }
    const auto write_bound = [&](const char* field, const char* name, const char* help) {
        page.family(name, help);
        for (const auto& [labels, row] : rows) {
            if (const auto ns = waits.integer(row, field)) {
                page.sample(metric_seconds(*ns), labels);
            }
        }
    };
    write_bound("p99_ns", "cpc_cgroup_wait_p99_seconds",
                "An upper bound for 99% of the last minute's waits for a CPU.");
    write_bound("longest_ns", "cpc_cgroup_longest_wait_seconds",
                "The longest wait for a CPU in the last minute.");
}

}  // namespace cpc::client
