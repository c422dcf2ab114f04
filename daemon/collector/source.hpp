#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ledger/snapshot.hpp"

namespace cpc {

/// Where snapshots come from: the kernel, or a test's script.
class SnapshotSource {
public:
    virtual ~SnapshotSource() = default;

    virtual const Layout& layout() const = 0;
    /// Names the boot within which thread and process keys are unique.
    virtual std::string boot_id() const = 0;
    /// The moment at which every reading was zero. It has no readings.
    virtual const Snapshot& origin() const = 0;
    virtual Snapshot cut() = 0;

    /// A descriptor that turns readable when a cut should not wait for the tick. The cut clears it.
    virtual int doorbell() const = 0;
};

}  // namespace cpc
