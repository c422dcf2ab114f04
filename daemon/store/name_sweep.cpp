#include "store/name_sweep.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace cpc {

bool NameSweep::step() {
    // A sweep runs only when marking has caught up with the appends.
    return mark() || sweep("workload", workloads_, swept_workload_) || sweep("string", texts_, swept_text_);
}

/// True if there is more to mark.
bool NameSweep::mark() {
    constexpr std::int64_t rows_per_step = 20'000;
    std::string sql;
    for (const char* source : {"workload, name FROM thread_usage", "workload, 0 FROM workload_usage",
                               "workload, 0 FROM user_usage", "workload, name FROM thread_exit",
                               "workload, 0 FROM process_exit", "0, reason FROM quality"}) {
        sql += std::string(sql.empty() ? "" : " UNION ALL ") + "SELECT " + source +
               " WHERE rollup > ?1 AND rollup <= ?2";
    }
    Statement references(database_, sql);
    Statement names(database_, "SELECT cgroup, command FROM workload WHERE id = ?");
    Statement following(database_, "SELECT min(id) FROM rollup WHERE id > ?");
    for (const std::int64_t enough = rows_read_ + rows_per_step; rows_read_ < enough; ++rows_read_) {
        const auto next = following.with(marked_rollup_).first();
        if (!next) {
            return false;
        }
        for (references.with(marked_rollup_, *next); references.next(); ++rows_read_) {
            texts_.insert(references.integer(1));
            if (const std::int64_t workload = references.integer(0); !workloads_.contains(workload)) {
                for (names.with(workload); names.next();) {
                    texts_.insert({names.integer(0), names.integer(1)});
                }
                workloads_.insert(workload);
            }
        }
        marked_rollup_ = *next;
    }
    return true;
}

/// True if it found rows after `swept`.
bool NameSweep::sweep(const std::string& table, const std::unordered_set<std::int64_t>& used,
                      std::int64_t& swept) {
    // Each row may be on a page of its own in the table's index.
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
