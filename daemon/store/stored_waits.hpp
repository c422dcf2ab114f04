// The tables waiter and blame.
#pragma once

#include <functional>
#include <span>

#include "ledger/late_labels.hpp"
#include "store/catalog.hpp"
#include "store/coverage.hpp"

namespace cpc {

/// Stores entries from `waits_to_store`. Returns how many rows that took.
std::size_t write_waits(Database& database, Interner& interner, std::int64_t rollup,
                        std::span<const Usage> entries);

/// Reads a rollup's waits as Usage entries without counts.
class WaitReader {
public:
    /// No entry has more than the `wanted` detail. `late` must outlive the reader.
    WaitReader(Database& database, Catalog& catalog, Detail wanted, const LateLabels& late);

    /// A waiter that fails its checksum is left out, so the causes of its waits are unknown.
    void read(const Rollup& rollup, const std::function<void(const Usage&)>& visit);
    /// Whether a late label has covered some waiter or holder.
    bool relabelled() const { return relabelled_; }

private:
    Workload labelled(const Rollup& rollup, std::int64_t id);

    Catalog& catalog_;
    Detail wanted_;
    const LateLabels& late_;
    Statement waiters_;
    Statement blames_;
    bool relabelled_ = false;
};

}  // namespace cpc
