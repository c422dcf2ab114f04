#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/quality.hpp"
#include "ledger/tasks.hpp"

namespace cpc {

struct Span {
    WallTime start;
    WallTime end;
};

/// One line of an answer. Which fields are set follows from the grouping; the varlink interface lists them.
struct Row {
    std::optional<ThreadKey> thread;
    std::optional<ProcessKey> process;
    std::optional<Tid> tid;
    std::optional<Pid> pid;
    std::optional<Uid> uid;
    std::optional<Cpu> cpu;
    std::optional<std::string> kind;  ///< of core
    std::optional<std::string> name;
    std::optional<std::string> command;
    CgroupPath cgroup;  ///< null where the row has none
    std::optional<std::uint64_t> threads;
    std::optional<bool> exited;
    bool other = false;        ///< the sum of rows whose keys are no longer kept
    std::optional<Span> step;  ///< in history that was asked for in steps
    Counts counts;
    std::optional<Counts> idle;
};

/// The answer to any query for counts, live or stored.
struct Answer {
    Span period;         ///< what the rows cover
    Duration elapsed{};  ///< how much of that time the daemon was counting
    Layout layout;
    std::vector<Quality> quality;  ///< by column, over the period
    std::vector<Row> rows;         ///< in no particular order
    std::optional<Counts> unattributed;
    std::optional<Duration> resolution;  ///< history: the longest rollup that went into it
    std::vector<Span> gaps;              ///< history: stretches of the period that no rollup covers
    std::vector<std::string> notes;      ///< sentences that a reader of the numbers should know
};

}  // namespace cpc
