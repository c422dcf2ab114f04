#include "store/writer.hpp"

#include <map>

#include "store/catalog.hpp"
#include "store/checkpoints.hpp"
#include "store/columns.hpp"
#include "store/stored_quality.hpp"

namespace cpc {
namespace {

/// An exit that is reported twice is one lifetime: the fuller account of it stands.
std::string insert_exit(const std::string& table, std::size_t keys) {
    return insert_counts(table, keys) + " ON CONFLICT DO UPDATE SET (layout, " + count_columns() +
           ") = (excluded.layout, " + count_columns("excluded.") + ") WHERE excluded.c0 > c0";
}

/// A task that never ran has exited all the same.
template <class Write>
void for_each_part(const ThreadInfo& task, const std::vector<OwnedCounts>& parts, Write write) {
    if (parts.empty()) {
        write(OwnedCounts{task.owner, {}});
    }
    for (const OwnedCounts& part : parts) {
        write(part);
    }
}

class RollupWriter {
public:
    RollupWriter(Database& database, const StoreOptions& options, const Interval& interval)
        : database_(database),
          interval_(interval),
          interner_(database),
          width_(options.layout.size()),
          boot_(interner_.boot(options.boot_id)),
          layout_(interner_.layout(options.layout)) {}

    void write() {
        write_header();
        write_quality(database_, interner_, rollup_, interval_, width_);
        write_cores();
        write_usage();
        write_thread_exits();
        write_process_exits();
    }

private:
    void write_header() {
        Counts all;
        for (const auto& [cpu, core] : interval_.cores) {
            all += core.total;
        }
        const Duration age(database_.integer("SELECT age_ns FROM rollup ORDER BY id DESC LIMIT 1"));
        Statement(database_, "INSERT INTO rollup VALUES (NULL, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?)")
            .with(boot_, layout_, interval_.start, interval_.end, interval_.elapsed, age + interval_.elapsed,
                  all[cpu_time_column], all.marks.counted, all.marks.missed)
            .run();
        rollup_ = database_.last_id();
    }

    void write_cores() {
        Statement insert(database_, insert_counts("core_usage", 3));
        Statement unattributed(database_, insert_counts("unattributed_usage", 2));
        for (const auto& [cpu, core] : interval_.cores) {
            write_counts(insert.with(rollup_, cpu, false), core.busy(), width_);
            write_counts(insert.with(rollup_, cpu, true), core.idle, width_);
            if (!core.unattributed.zero()) {
                write_counts(unattributed.with(rollup_, cpu), core.unattributed, width_);
            }
        }
    }

    void write_usage() {
        // The interval tells cgroups apart by address, so two of its entries can be one row here.
        std::map<std::pair<ThreadKey, std::int64_t>, std::pair<const ThreadInfo*, Counts>> threads;
        std::map<std::int64_t, Counts> workloads;
        for (const auto& [key, usage] : interval_.usage) {
            if (usage.counts.zero()) {
                continue;
            }
            const std::int64_t workload = interner_.workload(usage.thread, usage.command);
            auto& [thread, counts] = threads[{usage.thread.key, workload}];
            thread = &usage.thread;
            counts += usage.counts;
            workloads[workload] += usage.counts;
        }
        Statement insert_thread(database_, insert_counts("thread_usage", 7));
        for (const auto& [key, entry] : threads) {
            const ThreadInfo& thread = *entry.first;
            insert_thread.with(rollup_, thread.key, key.second, thread.process, thread.pid, thread.tid,
                               interner_.label(thread.name));
            write_counts(insert_thread, entry.second, width_);
        }
        Statement insert_workload(database_, insert_counts("workload_usage", 2));
        for (const auto& [workload, counts] : workloads) {
            write_counts(insert_workload.with(rollup_, workload), counts, width_);
        }
    }

    void write_thread_exits() {
        Statement insert(database_, insert_exit("thread_exit", 14));
        for (const ThreadTotals& totals : interval_.exited_threads) {
            const ThreadInfo& thread = totals.thread;
            const std::int64_t workload = interner_.workload(thread, totals.command);
            for_each_part(thread, totals.parts, [&](const OwnedCounts& part) {
                insert.with(boot_, thread.key, part.owner.uid, part.owner.restricted, rollup_, layout_,
                            workload, thread.pid, thread.started, thread.ended.value_or(interval_.end),
                            thread.process, thread.tid, interner_.label(thread.name), thread.cpu);
                write_counts(insert, part.counts, width_);
            });
        }
    }

    void write_process_exits() {
        Statement insert(database_, insert_exit("process_exit", 11));
        for (const ProcessTotals& totals : interval_.exited_processes) {
            const ThreadInfo& leader = totals.leader;
            const std::int64_t workload = interner_.workload(leader, leader.name);
            for_each_part(leader, totals.parts, [&](const OwnedCounts& part) {
                insert.with(boot_, leader.process, part.owner.uid, part.owner.restricted, rollup_, layout_,
                            workload, leader.pid, leader.started, leader.ended.value_or(interval_.end),
                            totals.threads);
                write_counts(insert, part.counts, width_);
            });
        }
    }

    Database& database_;
    const Interval& interval_;
    Interner interner_;
    std::size_t width_;
    std::int64_t boot_;
    std::int64_t layout_;
    std::int64_t rollup_ = 0;
};

}  // namespace

void write_rollup(Database& database, const StoreOptions& options, const Interval& interval) {
    Transaction transaction(database, Transaction::Mode::write);
    RollupWriter(database, options, interval).write();
    write_checkpoint(database, interval.checkpoint);
    transaction.commit();
}

}  // namespace cpc
