#include "store/name_sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace cpc {

bool NameSweep::step() {
    // Nothing is deleted until the newest rollup has been marked.
    return mark() || sweep("workload", used_workloads_, swept_workload_) ||
           sweep("string", used_texts_, swept_text_);
}

/// Notes the ids that the next few rollups use. True if there are more rollups to mark.
bool NameSweep::mark() {
    constexpr std::int64_t rows_per_step = 20'000;
    constexpr std::array sources = {"workload, name FROM thread_usage", "workload, 0 FROM workload_usage",
                                    "workload, 0 FROM user_usage",      "workload, name FROM thread_exit",
                                    "workload, 0 FROM process_exit",    "0, reason FROM quality"};
    const std::string where = " WHERE rollup > ?1 AND rollup <= ?2";
    Statement references(database_,
                         fmt::format("SELECT {}{}", fmt::join(sources, where + " UNION ALL SELECT "), where));
    Statement names(database_, "SELECT cgroup, command FROM workload WHERE id = ?");
    Statement following(database_, "SELECT min(id) FROM rollup WHERE id > ?");
    for (const std::int64_t enough = rows_read_ + rows_per_step; rows_read_ < enough; ++rows_read_) {
        const auto next = following.with(marked_rollup_).first();
        if (!next) {
            return false;
        }
        for (references.with(marked_rollup_, *next); references.next(); ++rows_read_) {
            used_texts_.insert(references.integer(1));
            if (const std::int64_t workload = references.integer(0); !used_workloads_.contains(workload)) {
                for (names.with(workload); names.next();) {
                    used_texts_.insert({names.integer(0), names.integer(1)});
                }
                used_workloads_.insert(workload);
            }
        }
        marked_rollup_ = *next;
    }
    return true;
}

/// Deletes some unused rows with ids above `swept`, and advances `swept`. False at the end of the table.
bool NameSweep::sweep(const std::string& table, const std::unordered_set<std::int64_t>& used,
                      std::int64_t& swept) {
    // Few rows at a time, because each deletion may rewrite another page of the table's index.
    const std::size_t most = std::clamp<std::size_t>(space_.transaction_rows() / 16, 1, 1024);
    std::vector<std::int64_t> unused;
    std::int64_t last = swept;
    {
        Statement row(database_, "SELECT id FROM " + table + " WHERE id > ? ORDER BY id LIMIT 20000");
        for (row.with(swept); unused.size() < most && row.next();) {
            last = row.integer(0);
            if (!used.contains(last)) {
                unused.push_back(last);
            }
        }
    }
    const auto remove_unused = [&] {
        Statement remove(database_, "DELETE FROM " + table + " WHERE id = ?");
        for (const std::int64_t id : unused) {
            remove.with(id).run();
        }
    };
    while (!unused.empty() && space_.write(Space::Durable::no, remove_unused) != Space::Outcome::written) {
        last = unused[unused.size() / 2] - (unused.size() > 1 ? 1 : 0);
        unused.resize(unused.size() / 2);
    }
    return std::exchange(swept, last) != last;
}

}  // namespace cpc
