#include "ledger/gains.hpp"

#include <algorithm>
#include <utility>

namespace cpc {

Gains::Gains(Listing listing)
    : listing_(std::move(listing)), rows_(listing_.selection(), listing_.ledger().layout()) {}

void Gains::add(const Interval& interval) {
    const Selection& selection = listing_.selection();
    period_.add_cores(interval);
    if (selection.by.of_cores()) {
        return;
    }
    const Detail detail = selection.by.detail();
    for (const auto& [key, usage] : interval.usage) {
        if (!selection.may_see(usage.thread.owner)) {
            continue;
        }
        if (detail < Detail::process || usage.detail < detail) {
            rows_.add({.work = selection.work_of(usage.thread, usage.command, usage.detail),
                       .counts = usage.counts});
        } else if (detail == Detail::thread) {
            by_task_[raw(usage.thread.key)] += usage.counts;
        } else {
            by_task_[raw(usage.thread.process)] += usage.counts;
            note_cgroup(usage);
        }
    }
    if (selection.by.lists_tasks()) {
        add_exits(interval);
    }
}

void Gains::note_cgroup(const Usage& usage) {
    const ThreadInfo& thread = usage.thread;
    const auto& processes = listing_.ledger().processes();
    const auto process = processes.find(thread.process);
    if (thread.threaded_cgroup || (process != processes.end() && is_apart(thread, process->second.leader))) {
        // One process could otherwise make this as large as it likes, by moving through new cgroups.
        constexpr std::size_t most_cgroups = 1024;
        if (auto& gains = apart_[thread.process];
            gains.size() < most_cgroups || gains.contains(thread.cgroup)) {
            gains[thread.cgroup] += usage.counts;
        }
    }
}

void Gains::add_task(Row task) {
    std::vector<CgroupCounts> parts;
    if (auto gains = apart_.extract(task.work.process)) {
        for (auto& [cgroup, counts] : gains.mapped()) {
            parts.push_back({cgroup, {task.work.uid.value()}, std::move(counts)});
        }
    }
    listing_.add_process(std::move(task), parts, rows_);
}

Counts Gains::take_gain(std::uint64_t task) {
    auto gain = by_task_.extract(task);
    return gain.empty() ? Counts{.marks = listing_.ledger().marks()} : std::move(gain.mapped());
}

void Gains::add_exits(const Interval& interval) {
    const Selection& selection = listing_.selection();
    const bool by_thread = selection.by.detail() == Detail::thread;
    const auto add = [&](std::optional<Work> task, Counts gain) {
        if (task && selection.exited) {
            Row row = {.work = std::move(*task), .counts = std::move(gain)};
            selection.sum_exited ? sum_exited_thread(std::move(row)) : add_task(std::move(row));
        }
    };
    for (std::size_t at = 0; by_thread && at < interval.exited_threads.size(); ++at) {
        const ThreadTotals& exit = interval.exited_threads[at];
        add(listing_.describe(exit.thread, exit.command), take_gain(raw(exit.thread.key)));
    }
    for (const ProcessTotals& exit : interval.exited_processes) {
        if (!by_thread) {
            add(listing_.describe(exit), take_gain(raw(exit.leader.process)));
            apart_.erase(exit.leader.process);
        } else if (auto threads = exited_by_process_.extract(exit.leader.process)) {
            threads.mapped().front().exited_processes = 1;
            for (Row& sum : threads.mapped()) {
                sum.work.detail = Detail::command;
                sum.work.command = exit.leader.name;
                rows_.add(sum);
            }
        }
    }
}

void Gains::sum_exited_thread(Row thread) {
    thread.work.detail = Detail::process;
    thread.exited_threads = 1;
    std::vector<Row>& sums = exited_by_process_[thread.work.process];
    const auto sum = std::ranges::find_if(sums, [&](const Row& other) {
        return other.work.uid == thread.work.uid && other.work.cgroup == thread.work.cgroup;
    });
    // One process could otherwise make this list as long as it likes, by moving through new cgroups.
    constexpr std::size_t most_sums = 16;
    if (sum != sums.end()) {
        sum->counts += thread.counts;
        ++sum->exited_threads;
    } else if (sums.size() < most_sums) {
        sums.push_back(std::move(thread));
    } else {
        rows_.add(thread);
    }
}

void Gains::add_live_tasks() {
    const Counts nothing = {.marks = period_.all_cores().total.marks};
    const auto add_from = [&]<class Tasks>(const Tasks& tasks) {
        const auto add = [&](const auto& task, Counts gain) {
            if (auto work = listing_.describe(task)) {
                add_task({.work = std::move(*work), .counts = std::move(gain)});
            }
        };
        for (auto task = tasks.begin(); !listing_.selection().active && task != tasks.end(); ++task) {
            if (!by_task_.contains(raw(task->first))) {
                add(task->second, nothing);
            }
        }
        for (auto& [key, gain] : std::exchange(by_task_, {})) {
            add(tasks.at(typename Tasks::key_type{key}), std::move(gain));
        }
    };
    if (listing_.selection().by.detail() == Detail::thread) {
        add_from(listing_.ledger().threads());
    } else {
        add_from(listing_.ledger().processes());
    }
    for (const auto& [process, sums] : std::exchange(exited_by_process_, {})) {
        for (const Row& sum : sums) {
            rows_.add(sum);
        }
    }
}

Answer Gains::take() {
    if (listing_.selection().by.of_cores()) {
        return listing_.cores(std::exchange(period_, {}));
    }
    if (listing_.selection().by.lists_tasks()) {
        add_live_tasks();
        apart_.clear();
    }
    Answer answer = listing_.empty_answer(std::exchange(period_, {}));
    rows_.finish(answer);
    return answer;
}

}  // namespace cpc
