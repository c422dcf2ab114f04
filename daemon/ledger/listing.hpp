#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ledger/answer.hpp"
#include "ledger/descendants.hpp"
#include "ledger/ledger.hpp"
#include "ledger/selection.hpp"

namespace cpc {

/// Makes answers from the ledger, as one client may see them.
class Listing {
public:
    /// With `pid_namespace`, only the tasks that live in that namespace are listed, by their numbers there.
    Listing(const Ledger& ledger, Selection selection, std::optional<std::uint32_t> pid_namespace);

    /// Totals since counting began. Threads and processes are the live ones.
    Answer totals() const;
    /// The lifetime totals of the threads or processes that exited in `interval`.
    void add_exited(const Interval& interval, Answer& answer) const;
    /// What was gained in `interval`, which ends at the ledger's last snapshot. `exited` adds the tasks that
    /// are gone, and `sleepers` those that gained nothing.
    Answer gains(const Interval& interval, bool exited, bool sleepers) const;
    /// The cores of `interval`.
    Answer cores(const Interval& interval) const;
    Answer descendants(const Descendants& tree) const;

private:
    Answer frame(const Interval& interval) const;
    std::optional<Row> row_of(const ThreadInfo& thread, const std::string& command) const;
    std::optional<Row> row_of(const ProcessTotals& process) const;
    void add_totals(std::optional<Row>&& row, const std::vector<OwnedCounts>& parts, Answer& answer) const;
    const std::string& command_of(const ThreadInfo& live_thread) const;
    bool matches(const ThreadInfo& thread, const std::string& command) const;
    void add_task_gains(const Interval& interval, bool exited, bool sleepers, Answer& answer) const;
    void add_workloads(const Workloads& workloads, Answer& answer) const;

    const Ledger& ledger_;
    Selection selection_;
    std::optional<std::uint32_t> pid_namespace_;
};

}  // namespace cpc
