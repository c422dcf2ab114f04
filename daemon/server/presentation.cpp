#include "server/presentation.hpp"

#include <algorithm>
#include <map>

#include "model/layout.hpp"

namespace cpc {
namespace {

std::vector<Row> sum_by_kind(const std::vector<Row>& cores) {
    std::map<std::pair<WallTime, std::string>, Row> sums;
    for (const Row& core : cores) {
        const Row empty{.kind = core.kind, .step = core.step, .idle = Counts{}};
        Row& sum = sums.try_emplace({core.step.value_or(Span{}).start, *core.kind}, empty).first->second;
        sum.counts += core.counts;
        *sum.idle += *core.idle;
    }
    std::vector<Row> rows;
    for (auto& [key, sum] : sums) {
        rows.push_back(std::move(sum));
    }
    return rows;
}

bool siblings_go_uncharged(const SnapshotSource& source) {
    return find_column(source.layout(), charged_name("cpu-time")) == cpu_time_column &&
           std::any_of(source.topology().begin(), source.topology().end(),
                       [](const CpuInfo& info) { return info.siblings.size() > 1; });
}

}  // namespace

Answer present(const Service& service, const Selection& selection, Answer answer) {
    if (selection.by == Grouping::core) {
        const std::vector<CpuInfo>& topology = service.recorder.source().topology();
        for (Row& row : answer.rows) {
            row.kind = raw(*row.cpu) < topology.size() ? topology[raw(*row.cpu)].kind : "unknown";
        }
    }
    if (selection.by_kind) {
        answer.rows = sum_by_kind(answer.rows);
    }
    if (selection.viewer && selection.uid && selection.uid != selection.viewer) {
        answer.notes.emplace_back("Only root and members of group cpc see other users' threads.");
    }
    if (!service.config.excluded_cpus.empty()) {
        answer.notes.push_back("What runs on the excluded CPUs (" +
                               format_cpu_list(service.config.excluded_cpus) + ") is not counted.");
    }
    if (siblings_go_uncharged(service.recorder.source())) {
        answer.notes.emplace_back(
            "SMT siblings were added after counting began, and shared time is charged in full. Restart "
            "cpcd.");
    }
    return answer;
}

}  // namespace cpc
