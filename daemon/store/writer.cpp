#include "store/writer.hpp"

#include <map>

#include "model/cgroup_path.hpp"
#include "model/workload_keys.hpp"
#include "store/batch.hpp"
#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/stored_quality.hpp"
#include "store/stored_waits.hpp"
#include "store/task_writer.hpp"
#include "store/wait_budget.hpp"

namespace cpc {
namespace {

bool clock_stepped(const Interval& interval) {
    // NTP may slew the wall clock by up to a tenth, though seldom by a thousandth.
    return std::chrono::abs(interval.end - interval.start - interval.elapsed) >
           std::chrono::seconds(1) + interval.elapsed / 1000;
}

class RollupWriter {
public:
    RollupWriter(Database& database, const Rollup& header, const Interval& interval, const Layout& layout,
                 std::string_view node)
        : database_(database),
          interval_(interval),
          interner_(database),
          header_(header),
          layout_(layout),
          width_(layout.size()),
          node_(node) {}

    void write() {
        absent_reason_ = write_quality(database_, interner_, header_.id, interval_, width_);
        write_cores();
        write_usage();
        write_causes();
        write_header();
        if (interval_.exits_lost) {
            Statement(database_, "UPDATE boot SET exits_lost = 1 WHERE id = ?").with(header_.boot).run();
        }
    }

private:
    void write_header() {
        const Counts all = interval_.all_cores().total;
        Statement(database_,
                  "INSERT INTO rollup VALUES "
                  "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
            .with(header_.id, header_.boot, header_.layout, header_.tier, header_.span.start,
                  header_.span.end, header_.elapsed, header_.age, all[cpu_time_column], all.marks.counted,
                  all.marks.missed, header_.first_id, header_.gap_time, header_.stepped, folded_, finest_,
                  threads_.count + rows_ + 2 * interval_.cores.size() + interner_.text_bytes() / row_bytes,
                  header_.squeezed, checksums_.tasks.value, checksums_.workloads.value,
                  checksums_.users.value, checksums_.cores.value, checksums_.unattributed.value,
                  header_.revision, absent_reason_)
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

        void add(const ThreadInfo& one, const Counts& more) {
            thread = &one;
            counts += more;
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
        std::vector<ThreadUsage> threads;
        threads.reserve(interval_.usage.size());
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
            workloads[workload].add(usage.thread, usage.counts);
            if (usage.detail == Detail::thread) {
                threads.push_back({usage.thread.key, workload, &usage});
            } else if (usage.detail == Detail::process) {
                processes[{usage.thread.process, workload}].add(usage.thread, usage.counts);
            }
        }
        for (const auto& [workload, sum] : workloads) {
            users[user_workload(*sum.thread)].add(*sum.thread, sum.counts);
        }
        threads_ = write_tasks(database_, interner_, header_, layout_, std::move(threads), interval_);
        checksums_.tasks = threads_.checksum;
        Statement insert_process(database_, insert_counts("process_usage", 4, parent_fields));
        for (const auto& [key, sum] : processes) {
            insert_process.with(header_.id, key.first, key.second, sum.thread->pid);
            bind_parent(insert_process, interner_.parent(*sum.thread));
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
        const auto entries = waits_to_store(
            interval_, threads_.bytes + (rows_ + 2 * interval_.cores.size()) * least_row_bytes);
        rows_ += entries.empty() ? 0 : write_waits(database_, interner_, header_.id, entries) / 2;
    }

    Database& database_;
    const Interval& interval_;
    Interner interner_;
    const Rollup& header_;
    const Layout& layout_;
    std::size_t width_;
    std::string_view node_;
    std::int64_t absent_reason_ = no_text;
    bool folded_ = false;
    Detail finest_ = Detail::user;
    WrittenThreads threads_;
    std::size_t rows_ = 0;  ///< apart from those of threads and cores
    Checksums checksums_;
};

}  // namespace

std::int64_t last_rollup_id(Database& database) {
    return database.integer("SELECT seq FROM sqlite_sequence WHERE name = 'rollup'");
}

void write_rollup(Database& database, const StoreOptions& options, const Interval& interval) {
    Interner interner(database);
    const std::int64_t id = last_rollup_id(database) + 1;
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
    RollupWriter(database, header, interval, options.layout, options.node_cgroup).write();
}

void write_merged(Database& database, const Rollup& header, const Interval& sum, const Layout& layout,
                  std::string_view node) {
    RollupWriter(database, header, sum, layout, node).write();
}

}  // namespace cpc
