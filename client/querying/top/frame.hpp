#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "querying/session/table.hpp"

namespace cpc::client::top {

/// A row of an answer, or a sum of rows.
struct Entry {
    std::optional<std::int64_t> thread_id, process_id, tid, pid, uid, cpu;
    std::string name, command, cgroup;
    bool other = false;
    bool in_container = false;
    /// The labels and WorkloadKeys that the work has, and cgroup_name, by the name of the field.
    std::map<std::string, std::string, std::less<>> workload;
    std::vector<std::string> lost;  ///< as Table::lost_keys gives them
    /// How many exited tasks the entry sums. Such a sum has a pid only while the process lives.
    std::size_t exited_threads = 0;
    std::size_t exited_processes = 0;
    std::vector<Amount> counts;
    Count idle_ns = 0;

    void add(const Entry& more);
    /// A field of `workload`.
    std::optional<std::string> value_of(std::string_view field) const;
};

/// A copy of the rows of one answer.
struct Frame {
    Frame() = default;
    explicit Frame(const Table& answer);

    std::string by = "thread";  ///< the first of the keys
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    std::int64_t elapsed_ns = 0;  ///< 0: there is no data
    std::vector<EventStatus> events;
    std::vector<Entry> entries;
    std::optional<Entry> unattributed;
    /// Why some events are not counted in full, and the daemon's notes.
    std::vector<std::string> event_notes, notes;

    std::optional<std::size_t> find_event(std::string_view name) const;
};

struct CorePlace {
    std::int64_t cpu = 0;
    std::int64_t core = 0;  ///< the lowest of its SMT siblings
    std::string kind;
    std::string trouble;  ///< "offline", "excluded", or empty
};

/// What is known of the daemon and its machine.
struct Host {
    Host() = default;
    explicit Host(const Value& status);

    std::vector<CorePlace> cores;
    std::int64_t rollup_ns = 0;
    std::string cost;
    std::vector<std::string> warnings;
};

}  // namespace cpc::client::top
