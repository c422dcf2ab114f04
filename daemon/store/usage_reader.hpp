#pragma once

#include <functional>

#include "ledger/late_labels.hpp"
#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/coverage.hpp"

namespace cpc {

/// Reads a rollup's work as Usage entries that do not overlap, and that add up to the rollup's total. If
/// the rows fail their checksum, it throws an Error with the code `damaged` after it has visited them.
class UsageReader {
public:
    using Visit = std::function<void(const Usage&)>;

    /// Uses the coarsest tables that have the `wanted` detail. With `pid`, other processes may be skipped.
    UsageReader(Database& database, Catalog& catalog, Detail wanted, std::optional<Pid> pid = {});

    /// From now on, entries have these labels too, which must outlive the reader.
    void cover_with(const LateLabels& late) { late_ = late.empty() ? nullptr : &late; }
    /// Whether a late label has covered some entry.
    bool relabelled() const { return relabelled_; }

    void read(const Rollup& rollup, const Projection& projection, const Visit& visit);

private:
    /// Fills `entry_` from the current row, which begins with a workload and its counts.
    void load(const Rollup& rollup, const Statement& row, const Projection& projection, Checksum& checksum);

    Catalog& catalog_;
    Detail wanted_;
    std::optional<Pid> pid_;
    Statement tasks_;
    Statement workloads_;
    Statement users_;
    Usage entry_;
    const LateLabels* late_ = nullptr;
    bool relabelled_ = false;
};

}  // namespace cpc
