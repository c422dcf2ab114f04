#pragma once

#include <cstdint>

namespace cpc {

/// Counts that the kernel keeps while no daemon runs.
///
/// A closed record stays in the kernel until the rollup that has its counts is committed, and that same
/// transaction stores the ledger's checkpoint. So after a crash at any moment, what the kernel has beyond the
/// checkpoint is exactly what has not been booked.
class KeptState {
public:
    virtual ~KeptState() = default;

    /// A random id, drawn whenever counting begins from zero.
    virtual std::uint64_t id() const = 0;
    /// Resumes after `booked_epoch`, which is 0 without a checkpoint of these counts. False if that might
    /// book something twice: the kernel knows of later rollups, or the database has gained some that no
    /// checkpoint accounts for. `last_rollup` is the id of the database's last. Call it before the first cut.
    virtual bool resume(std::uint64_t booked_epoch, std::int64_t last_rollup) = 0;
    /// Reports that every epoch up to `epoch` is on disk.
    virtual void committed(std::uint64_t epoch) = 0;
    /// Whether closed records take up so much of the table that a rollup should not wait.
    virtual bool crowded() const = 0;
    /// True if the counts were set up for another configuration, and must be booked and then discarded.
    virtual bool outdated() const = 0;
    /// Stops counting, and leaves nothing in the kernel once the source is destroyed.
    virtual void discard() = 0;
};

}  // namespace cpc
