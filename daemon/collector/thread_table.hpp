#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "collector/cgroup_names.hpp"
#include "collector/cores.hpp"
#include "collector/hook.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Reads the hook's records.
class ThreadTable {
public:
    ThreadTable(Hook& hook, ColumnMap columns)
        : hook_(hook),
          columns_(std::move(columns)),
          cgroups_(hook.cgroups_fd()),
          finished_(hook.changed().size()) {}

    /// The readings that changed in `epoch`, which every CPU has left. Call it for every epoch in turn.
    /// `boot` is the wall time at which the boot clock read zero.
    std::vector<ThreadReading> read(std::uint64_t epoch, WallTime boot);

    /// Takes over a table that an earlier daemon has booked up to `booked_epoch`. Every CPU must be in
    /// `epoch`. The `read` of that epoch then returns every record.
    void resume(std::uint64_t booked_epoch, std::uint64_t epoch);
    /// Frees the slot of a final reading.
    void release(std::uint32_t slot);
    /// The sum of all records that have ever been released.
    Readings released() const;

    std::size_t open_records() const { return open_.size(); }

private:
    /// Only the set that the hook is not writing can be read, so the last totals of both sets are kept here.
    struct Remembered {
        std::vector<std::uint64_t> sets;
        std::uint64_t cgroup = 0;
    };

    ThreadReading read_slot(std::uint32_t slot, std::uint64_t epoch, WallTime boot);
    Remembered& remember(std::uint32_t slot, std::uint64_t epoch);
    void sweep_cgroups();

    Hook& hook_;
    ColumnMap columns_;
    CgroupNames cgroups_;
    /// By slot: true once `read` has returned the final reading, which must not be returned again.
    std::vector<bool> finished_;
    std::unordered_map<std::uint32_t, Remembered> open_;
};

}  // namespace cpc
