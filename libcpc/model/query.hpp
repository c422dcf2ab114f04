#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/dimensions.hpp"

namespace cpc {

/// A list of dimensions. An answer has a row for each combination of their keys.
struct Grouping {
    /// `names` is like "user,cgroup". Throws Error.
    explicit Grouping(std::string_view names);
    Grouping(const char* names = "thread") : Grouping(std::string_view(names)) {}

    std::vector<SharedDimension> keys;

    std::string names() const;
    bool has(std::string_view name) const;
    /// The finest detail that a key needs.
    Detail detail() const;
    /// The names of the keys that a fold has taken from the work, with commas between.
    std::string lost_in(const Work& work) const;
    bool lists_tasks() const { return detail() >= Detail::process; }
    bool of_cores() const { return keys.front()->subject == Dimension::Subject::cores; }
};

/// A filter by a dimension's name. Work passes if any pattern matches. `*` stands for any text, and `?` for
/// one character.
struct Condition {
    std::string key;
    std::vector<std::string> patterns;
};

/// A rollup counts toward the period, and the step, in which it ends: since < end <= until.
struct HistoryPeriod {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    std::optional<Duration> step;  ///< see step_of
};

/// Work counts half for each half-life of its age.
double decay_weight(Duration age, Duration half_life);

/// How much a query with a limit may hold beyond the rows that it will give.
struct MemoryBudget {
    std::size_t rows = 4096;
    std::size_t hashes = 1 << 20;  ///< of 16 bytes each
};

/// A question to a daemon or a fleet. The varlink interface explains the members that have no comment.
struct Query {
    Grouping by;
    std::optional<std::size_t> depth;

    // Filters. All that are set must match.
    std::optional<Pid> pid;
    std::optional<Tid> tid;
    std::optional<Uid> uid;
    std::optional<Cpu> cpu;
    std::optional<std::string> name;
    std::optional<std::string> cgroup;
    std::vector<Condition> where;

    std::optional<std::size_t> limit;
    std::optional<std::string> rank_by;
    /// With `rank_by`, a fleet sums only that event and these.
    std::vector<std::string> more_events;
    std::optional<std::size_t> max_rows;
    MemoryBudget budget;

    // For history.
    HistoryPeriod period;
    std::optional<Duration> half_life;
    bool unattributed = false;

    // For live counts.
    bool exited = false;
    std::optional<Duration> interval;
    bool active = false;
    bool sum_exited = false;

    /// The finest detail that the keys and filters need.
    Detail detail() const;
    /// Throws Error, with the code EINVAL, if `origin` cannot answer this combination of keys and filters.
    void check(Origin origin) const;
};

/// A field as the rows of one query have it.
struct KeyColumn {
    Field field;
    /// Rows that were folded below this detail have no value.
    Detail detail;
    std::optional<std::size_t> depth;

    FieldValue value(const Work& work) const;
};

/// The fields of all the query's keys, each name once.
std::vector<KeyColumn> key_columns(const Query& query, Origin origin);

}  // namespace cpc
