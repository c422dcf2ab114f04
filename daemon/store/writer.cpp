#include "store/writer.hpp"

#include <fmt/core.h>

#include <map>

#include "model/cgroup_path.hpp"
#include "model/workload_keys.hpp"
#include "store/batch.hpp"
#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/stored_quality.hpp"
#include "store/stored_waits.hpp"
#include "store/wait_budget.hpp"

namespace cpc {
namespace {

/// If an exit is reported twice, the report with more CPU time (c0) is kept.
std::string insert_exit(const std::string& table, std::size_t keys, std::size_t last = 0) {
    return fmt::format(
        "{} ON CONFLICT DO UPDATE SET (layout, {}) = (excluded.layout, {}) WHERE excluded.c0 > c0",
        insert_counts(table, keys, last), count_columns(), count_columns("excluded."));
}

/// The counts of an exited task, one for each owner. A task that never ran still gets a row, of zeros.
std::vector<OwnedCounts> exit_rows(const ThreadInfo& task, const std::vector<OwnedCounts>& parts) {
    return parts.empty() ? std::vector{OwnedCounts{task.owner, {}}} : parts;
}

/// The leader. If the threads were in several cgroups, it is in "(other)" below the one that holds them all.
ThreadInfo leader_to_store(const ProcessTotals& process) {
    ThreadInfo leader = process.leader;
    std::string_view common = *process.leader.cgroup;
    for (const CgroupCounts& part : process.exited_apart) {
        while (!is_within(*part.cgroup, common)) {
            common = parent_of(common);
        }
        leader.cgroup = std::make_shared<const std::string>(folded_below(common));
    }
    return leader;
}

bool clock_stepped(const Interval& interval) {
    // NTP may slew the wall clock by up to a tenth, though seldom by a thousandth.
    return std::chrono::abs(interval.end - interval.start - interval.elapsed) >
           std::chrono::seconds(1) + interval.elapsed / 1000;
}

class RollupWriter {
public:
    RollupWriter(Database& database, const Rollup& header, const Interval& interval, std::size_t width,
                 std::string_view node)
        : database_(database),
          interval_(interval),
          interner_(database),
          header_(header),
          width_(width),
          node_(node) {}

    void write() {
        write_quality(database_, interner_, header_.id, interval_, width_);
        write_cores();
        write_usage();
        write_causes();
        write_header();
        write_thread_exits();
        write_process_exits();
        if (interval_.exits_lost) {
            Statement(database_, "UPDATE boot SET exits_lost = 1 WHERE id = ?").with(header_.boot).run();
        }
    }

private:
    void write_header() {
        const Counts all = interval_.all_cores().total;
        Statement(database_,
                  "INSERT INTO rollup VALUES "
                  "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
            .with(header_.id, header_.boot, header_.layout, header_.tier, header_.span.start,
                  header_.span.end, header_.elapsed, header_.age, all[cpu_time_column], all.marks.counted,
                  all.marks.missed, header_.first_id, header_.gap_time, header_.stepped, folded_, finest_,
                  rows_ + 2 * interval_.cores.size() + interner_.text_bytes() / row_bytes, header_.squeezed,
                  checksums_.tasks.value, checksums_.workloads.value, checksums_.users.value,
                  checksums_.cores.value, checksums_.unattributed.value, header_.revision)
            .run();
    }

    void write_cores() {
        Statement insert(database_, insert_counts("core_usage", 3));
        Statement unattributed(database_, insert_counts("unattributed_usage", 2));
        for (const auto& [cpu, core] : interval_.cores) {
            for (const bool idle : {false, true}) {
                checksums_.cores.add(
                    cpu, idle,
                    write_counts(insert.with(header_.id, cpu, idle), idle ? core.idle : core.busy(), width_));
            }
            if (!core.unattributed.zero()) {
                checksums_.unattributed.add(
                    cpu, false, write_counts(unattributed.with(header_.id, cpu), core.unattributed, width_));
            }
        }
    }

    /// A row's counts, and one of the threads that it sums.
    struct Sum {
        const ThreadInfo* thread = nullptr;
        Counts counts;

        void add(const Usage& usage) {
            thread = &usage.thread;
            counts += usage.counts;
        }
    };

    /// A user's work in containers is a row apart, so that sums by user can say that they have some.
    std::int64_t user_workload(const ThreadInfo& thread) {
        static const SharedText in_container =
            pack_labels({{internal_label_for(WorkloadKey::container), {std::string(lost_value)}}});
        const Place place = {*thread.cgroup, view_of(thread.labels), root_within(*thread.cgroup, node_)};
        const bool apart = thread.owner.uid != Uid{} && place.has_container_uids();
        return interner_.workload({.owner = thread.owner, .labels = apart ? in_container : nullptr}, {},
                                  Detail::user);
    }

    void write_usage() {
        // The interval tells cgroups apart by the address of the path, so two entries can make one row.
        std::map<std::pair<ThreadKey, std::int64_t>, Sum> threads;
        std::map<std::pair<ProcessKey, std::int64_t>, Sum> processes;
        std::map<std::int64_t, Sum> workloads;
        std::map<std::int64_t, Sum> users;
        for (const auto& [key, usage] : interval_.usage) {
            if (usage.counts.zero()) {
                continue;
            }
            folded_ = folded_ || usage.detail != Detail::thread;
            finest_ = std::max(finest_, usage.detail);
            const std::int64_t workload = interner_.workload(usage.thread, usage.command, usage.detail);
            workloads[workload].add(usage);
            if (usage.detail == Detail::thread) {
                threads[{usage.thread.key, workload}].add(usage);
            } else if (usage.detail == Detail::process) {
                processes[{usage.thread.process, workload}].add(usage);
            }
            users[user_workload(usage.thread)].add(usage);
        }
        Statement insert_thread(database_, insert_counts("thread_usage", 7, parent_fields));
        for (const auto& [key, sum] : threads) {
            const ThreadInfo& thread = *sum.thread;
            insert_thread.with(header_.id, thread.key, key.second, thread.process, thread.pid, thread.tid,
                               interner_.text(thread.name));
            interner_.bind_parent(insert_thread, thread);
            write_sum(insert_thread, key.second, sum, checksums_.tasks);
        }
        Statement insert_process(database_, insert_counts("process_usage", 4, parent_fields));
        for (const auto& [key, sum] : processes) {
            insert_process.with(header_.id, key.first, key.second, sum.thread->pid);
            interner_.bind_parent(insert_process, *sum.thread);
            write_sum(insert_process, key.second, sum, checksums_.tasks);
        }
        write_sums("workload_usage", workloads, checksums_.workloads);
        write_sums("user_usage", users, checksums_.users);
    }

    void write_sum(Statement& insert, std::int64_t workload, const Sum& sum, Checksum& checksum) {
        checksum.add(interner_.digest_of(workload), write_counts(insert, sum.counts, width_));
        ++rows_;
    }

    void write_sums(const std::string& table, const std::map<std::int64_t, Sum>& sums, Checksum& checksum) {
        Statement insert(database_, insert_counts(table, 2));
        for (const auto& [workload, sum] : sums) {
            write_sum(insert.with(header_.id, workload), workload, sum, checksum);
        }
    }

    void write_causes() {
        // A row of counts that are mostly small takes no less.
        const std::size_t least_row_bytes = 36 + width_;
        const auto entries =
            waits_to_store(interval_, (rows_ + 2 * interval_.cores.size()) * least_row_bytes);
        rows_ += entries.empty() ? 0 : write_waits(database_, interner_, header_.id, entries) / 2;
    }

    void write_thread_exits() {
        Statement insert(database_, insert_exit("thread_exit", 14));
        for (const ThreadTotals& totals : interval_.exited_threads) {
            const ThreadInfo& thread = totals.thread;
            const std::int64_t workload = interner_.workload(thread, totals.command);
            for (const OwnedCounts& part : exit_rows(thread, totals.parts)) {
                insert.with(header_.boot, thread.key, part.owner.uid, part.owner.restricted, header_.id,
                            header_.layout, workload, thread.pid, thread.started,
                            thread.ended.value_or(interval_.end), thread.process, thread.tid,
                            interner_.text(thread.name), thread.cpu);
                write_counts(insert, part.counts, width_);
            }
        }
    }

    void write_process_exits() {
        Statement insert(database_, insert_exit("process_exit", 11, parent_fields));
        for (const ProcessTotals& totals : interval_.exited_processes) {
            const ThreadInfo leader = leader_to_store(totals);
            const std::int64_t workload = interner_.workload(leader, leader.name);
            for (const OwnedCounts& part : exit_rows(leader, totals.parts)) {
                insert.with(header_.boot, leader.process, part.owner.uid, part.owner.restricted, header_.id,
                            header_.layout, workload, leader.pid, leader.started,
                            leader.ended.value_or(interval_.end), totals.threads);
                interner_.bind_parent(insert, leader);
                write_counts(insert, part.counts, width_);
            }
        }
    }

    Database& database_;
    const Interval& interval_;
    Interner interner_;
    const Rollup& header_;
    std::size_t width_;
    std::string_view node_;
    bool folded_ = false;
    Detail finest_ = Detail::user;
    std::size_t rows_ = 0;
    Checksums checksums_;
};

}  // namespace

void write_rollup(Database& database, const StoreOptions& options, const Interval& interval) {
    Interner interner(database);
    const std::int64_t id = database.integer("SELECT seq FROM sqlite_sequence WHERE name = 'rollup'") + 1;
    note_run(database, id);
    const Duration age(database.integer("SELECT age_ns FROM rollup ORDER BY id DESC LIMIT 1"));
    const Rollup header{.id = id,
                        .boot = interner.boot(options.boot_id),
                        .layout = interner.layout(options.layout),
                        .span = {interval.start, interval.end},
                        .elapsed = interval.elapsed,
                        .age = age + interval.elapsed,
                        .first_id = id,
                        .stepped = clock_stepped(interval)};
    for (const auto& [event, text] : options.meanings.by_event) {
        Statement(
            database,
            "INSERT OR IGNORE INTO meaning VALUES (?, CAST(? AS TEXT), CAST(? AS TEXT), CAST(? AS TEXT))")
            .with(header.boot, event, options.meanings.processor, text)
            .run();
    }
    RollupWriter(database, header, interval, options.layout.size(), options.node_cgroup).write();
}

void write_merged(Database& database, const Rollup& header, const Interval& sum, std::size_t width,
                  std::string_view node) {
    RollupWriter(database, header, sum, width, node).write();
}

}  // namespace cpc
