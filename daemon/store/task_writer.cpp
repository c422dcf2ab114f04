// Nearly all tasks go into packs. One that has had several owners, or has a count of 2^63 or more, gets rows.
#include "store/task_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/cgroup_path.hpp"
#include "store/pack_writer.hpp"

namespace cpc {
namespace {

/// If an exit has a row already, that takes the new counts and the new end.
std::string insert_exit(const std::string& table, std::size_t keys, std::size_t last = 0) {
    return fmt::format(
        "{} ON CONFLICT DO UPDATE SET (workload, ended_ns, layout, {}) = "
        "(excluded.workload, excluded.ended_ns, excluded.layout, {})",
        insert_counts(table, keys, last), count_columns(), count_columns("excluded."));
}

std::string select_exit(const std::string& task) {
    return fmt::format("SELECT layout, {1} FROM {0}_exit WHERE (boot, {0}, uid, restricted) = (?, ?, ?, ?)",
                       task, count_columns());
}

/// The counts of an exit that can be packed, or else null. A task that never ran has zeros.
const Counts* counts_to_pack(const ThreadInfo& task, const std::vector<OwnedCounts>& parts) {
    static const Counts zeros;
    if (parts.empty()) {
        return &zeros;
    }
    return parts.size() == 1 && parts[0].owner == task.owner && RecordFormat::fits(parts[0].counts)
               ? &parts[0].counts
               : nullptr;
}

/// If a process's threads were in several cgroups, it is in "(other)" below the one that holds them all.
CgroupPath cgroup_to_store(const ProcessTotals& process) {
    if (process.exited_apart.empty()) {
        return process.leader.cgroup;
    }
    std::string_view common = *process.leader.cgroup;
    for (const CgroupCounts& part : process.exited_apart) {
        while (!is_within(*part.cgroup, common)) {
            common = parent_of(common);
        }
    }
    return std::make_shared<const std::string>(folded_below(common));
}

/// A record that may yet take on more uses.
struct Draft {
    PackKind kind;  ///< without its marks
    PackedTask task;
    const Counts* counts = nullptr;

    /// Takes on the use of a draft of the same key, if that says nothing else. False otherwise.
    bool absorb(const Draft& other, PackUse use) {
        const bool of_process = use == PackUse::process_exit;
        const bool agrees =
            !kind.is(use) && kind.workload == other.kind.workload && kind.process == other.kind.process &&
            kind.parent == other.kind.parent && (of_process || kind.name == other.kind.name) &&
            task.tid == other.task.tid && *counts == *other.counts &&
            (!kind.has_exits() || (task.started == other.task.started && task.ended == other.task.ended));
        if (agrees) {
            task = kind.has_exits() ? task : other.task;
            kind.uses.at(raw(use)) = true;
            kind.threads = other.kind.threads;
        }
        return agrees;
    }
};

/// The exits in the order of their keys.
template <class Exit, class Key>
std::vector<std::pair<std::uint64_t, const Exit*>> by_key(const std::vector<Exit>& exits, Key key_of) {
    std::vector<std::pair<std::uint64_t, const Exit*>> sorted;
    sorted.reserve(exits.size());
    for (const Exit& exit : exits) {
        sorted.emplace_back(raw(key_of(exit)), &exit);
    }
    // They are nearly in order, which suits a merge sort.
    std::ranges::stable_sort(sorted);
    return sorted;
}

class TaskWriter {
public:
    TaskWriter(Database& database, Interner& interner, const Rollup& rollup, const Layout& layout)
        : database_(database),
          interner_(interner),
          rollup_(rollup),
          layout_(layout),
          width_(layout.size()),
          packs_(database, rollup, layout) {}

    /// Goes through the three lists together, one key at a time.
    WrittenThreads write(std::span<const ThreadUsage> usage, const Interval& interval) {
        const auto threads =
            by_key(interval.exited_threads, [](const ThreadTotals& exit) { return exit.thread.key; });
        const auto processes =
            by_key(interval.exited_processes, [](const ProcessTotals& exit) { return exit.leader.process; });
        auto thread = threads.begin();
        auto process = processes.begin();
        while (!usage.empty() || thread != threads.end() || process != processes.end()) {
            const std::uint64_t key = std::min({usage.empty() ? UINT64_MAX : raw(usage[0].key),
                                                thread == threads.end() ? UINT64_MAX : thread->first,
                                                process == processes.end() ? UINT64_MAX : process->first});
            while (!usage.empty() && raw(usage[0].key) == key) {
                usage = usage.subspan(add_usage(usage));
            }
            for (; thread != threads.end() && thread->first == key; ++thread) {
                add_exit(*thread->second);
            }
            for (; process != processes.end() && process->first == key; ++process) {
                add_exit(*process->second);
            }
            pack_draft();
        }
        written_.bytes += packs_.finish();
        return written_;
    }

private:
    /// Sums the first entries, which have one thread and workload. Returns how many those are.
    std::size_t add_usage(std::span<const ThreadUsage> entries) {
        const auto [key, workload, first] = entries[0];
        // The draft may point at the last sum.
        pack_draft();
        const Counts* counts = &first->counts;
        std::size_t count = 1;
        for (; count < entries.size() && entries[count].key == key && entries[count].workload == workload;
             ++count) {
            sum_ = *counts;
            counts = &(sum_ += entries[count].usage->counts);
        }
        const ThreadInfo& thread = entries[count - 1].usage->thread;
        const Draft draft = draft_of(thread, workload, *counts);
        ++written_.count;
        if (RecordFormat::fits(*counts)) {
            add_draft(draft, PackUse::usage);
        } else {
            Statement insert(database_, insert_counts("thread_usage", 7, parent_fields));
            insert.with(rollup_.id, key, workload, thread.process, thread.pid, thread.tid, draft.kind.name);
            bind_parent(insert, draft.kind.parent);
            written_.checksum.add(interner_.digest_of(workload), write_counts(insert, *counts, width_));
        }
        return count;
    }

    void add_exit(const ThreadTotals& exit) {
        const ThreadInfo& thread = exit.thread;
        const std::int64_t workload = interner_.workload(thread, exit.command);
        if (const Counts* counts = counts_to_pack(thread, exit.parts)) {
            add_draft(draft_of(thread, workload, *counts), PackUse::thread_exit);
            return;
        }
        static const std::string sql = insert_exit("thread_exit", 14);
        static const std::string select = select_exit("thread");
        Statement insert(database_, sql);
        for (const OwnedCounts& part : exit.parts) {
            insert.with(rollup_.boot, thread.key, part.owner.uid, part.owner.restricted, rollup_.id,
                        rollup_.layout, workload, thread.pid, thread.started, end_of(thread), thread.process,
                        thread.tid, interner_.text(thread.name), thread.cpu);
            write_counts(insert, with_earlier_exit(select, raw(thread.key), part), width_);
        }
    }

    void add_exit(const ProcessTotals& exit) {
        const ThreadInfo& leader = exit.leader;
        const std::int64_t workload = interner_.workload(
            {.owner = leader.owner, .cgroup = cgroup_to_store(exit), .labels = leader.labels}, leader.name);
        if (const Counts* counts = counts_to_pack(leader, exit.parts)) {
            add_draft(
                {{.workload = workload, .parent = interner_.parent(leader), .threads = exit.threads},
                 {raw(leader.process), static_cast<Tid>(raw(leader.pid)), leader.started, end_of(leader)},
                 counts},
                PackUse::process_exit);
            return;
        }
        static const std::string sql =
            insert_exit("process_exit", 11, parent_fields) + ", threads = threads + excluded.threads";
        static const std::string select = select_exit("process");
        Statement insert(database_, sql);
        for (const OwnedCounts& part : exit.parts) {
            insert.with(rollup_.boot, leader.process, part.owner.uid, part.owner.restricted, rollup_.id,
                        rollup_.layout, workload, leader.pid, leader.started, end_of(leader), exit.threads);
            bind_parent(insert, interner_.parent(leader));
            write_counts(insert, with_earlier_exit(select, raw(leader.process), part), width_);
        }
    }

    /// A task of which a full table lost sight may exit twice, each time with other work.
    Counts with_earlier_exit(const std::string& select, std::uint64_t key, const OwnedCounts& part) const {
        Counts sum = part.counts;
        Statement earlier(database_, select);
        if (earlier.with(rollup_.boot, key, part.owner.uid, part.owner.restricted).next()) {
            const auto layouts = read_layouts(database_);
            Projection(layout_in(layouts, earlier.integer(0)), layout_).add(earlier, 1, sum);
        }
        return sum;
    }

    PackedTask task_of(const ThreadInfo& thread) const {
        return {raw(thread.key), thread.tid, thread.started, end_of(thread), thread.cpu};
    }

    WallTime end_of(const ThreadInfo& task) const { return task.ended.value_or(rollup_.span.end); }

    Draft draft_of(const ThreadInfo& thread, std::int64_t workload, const Counts& counts) {
        const auto names = [](const ThreadInfo& one) {
            return std::tie(one.name, one.parent_info, one.owner);
        };
        if (named_ == nullptr || names(*named_) != names(thread)) {
            names_ = {.name = interner_.text(thread.name), .parent = interner_.parent(thread)};
        }
        named_ = &thread;
        Draft draft = {
            {.workload = workload, .name = names_.name, .parent = names_.parent}, task_of(thread), &counts};
        if (raw(thread.process) != raw(thread.key) || raw(thread.pid) != raw(thread.tid)) {
            draft.kind.process = {thread.process, thread.pid};
        }
        return draft;
    }

    void add_draft(const Draft& draft, PackUse use) {
        if (!draft_ || !draft_->absorb(draft, use)) {
            pack_draft();
            draft_.emplace(draft).kind.uses.at(raw(use)) = true;
        }
    }

    void pack_draft() {
        if (draft_) {
            const StoredCounts counts = StoredCounts::of(*draft_->counts, width_);
            draft_->kind.marks = counts.marks;
            if (draft_->kind.is(PackUse::usage)) {
                written_.checksum.add(interner_.digest_of(draft_->kind.workload), counts.digest(width_));
            }
            packs_.add(draft_->kind, draft_->task, counts);
            draft_.reset();
        }
    }

    Database& database_;
    Interner& interner_;
    const Rollup& rollup_;
    const Layout& layout_;
    std::size_t width_;
    PackWriter packs_;
    std::optional<Draft> draft_;
    Counts sum_;
    /// The latest thread, with the ids of its name and its parent. The next usually has the same.
    const ThreadInfo* named_ = nullptr;
    PackKind names_;
    WrittenThreads written_;
};

}  // namespace

WrittenThreads write_tasks(Database& database, Interner& interner, const Rollup& rollup, const Layout& layout,
                           std::vector<ThreadUsage> threads, const Interval& interval) {
    // The interval tells cgroups apart by the address of the path, so two entries can have one workload.
    const auto place = [](const ThreadUsage& entry) { return std::pair(entry.key, entry.workload); };
    if (!std::ranges::is_sorted(threads, {}, place)) {
        std::ranges::stable_sort(threads, {}, place);
    }
    return TaskWriter(database, interner, rollup, layout).write(threads, interval);
}

}  // namespace cpc
