#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ledger/listing.hpp"

namespace cpc {

/// What a stream has gathered since its last answer. It holds the rows of that answer, and the gains of the
/// live tasks that ran. An exited task is filtered and summed at once, so churn costs no memory.
class Gains {
public:
    explicit Gains(Listing listing);

    /// Adds the interval that ends at the ledger's latest snapshot.
    void add(const Interval& interval);
    /// Gives the answer, and begins the next one.
    Answer take();

    bool empty() const { return period_.cores.empty(); }
    /// How many rows and tasks are held.
    std::size_t size() const { return rows_.size() + by_task_.size() + exited_by_process_.size(); }

private:
    /// Forgets a task's gain, and returns it.
    Counts take_gain(std::uint64_t task);
    void note_cgroup(const Usage& usage);
    void add_task(Row task);
    void add_exits(const Interval& interval);
    void sum_exited_thread(Row thread);
    void add_live_tasks();

    Listing listing_;
    Aggregator rows_;
    /// Has only the period and the cores.
    Interval period_;
    /// By the key of a live thread, or of a process if no key of the query needs threads.
    std::unordered_map<std::uint64_t, Counts> by_task_;
    /// What of a process's gain was made in threaded cgroups.
    std::unordered_map<ProcessKey, std::map<CgroupPath, Counts>> apart_;
    /// With `sum_exited`: the exited threads of each live process, summed by user and cgroup.
    std::unordered_map<ProcessKey, std::vector<Row>> exited_by_process_;
};

}  // namespace cpc
