#pragma once

#include "store/core_reader.hpp"
#include "store/usage_reader.hpp"

namespace cpc {

/// Checks a rollup's tables against each other. That is slower than checksums, but works for rollups of
/// version 1, which have none.
class StoredBooks {
public:
    StoredBooks(Database& database, Catalog& catalog);

    /// The sum of the work, as read at `detail`.
    Counts work(const Rollup& rollup, const Projection& projection, Detail detail);
    /// What the cores say that sum must be. Throws an Error with the code `damaged` if cores are missing.
    Counts attributed(const Rollup& rollup, const Projection& projection);

    /// Whether the work, as read at `detail`, adds up to the cores. If it does not, and two other sums show
    /// that it is the wrong one, this throws an Error with the code `damaged`, since a salvage can mend that.
    bool balance(const Rollup& rollup, const Projection& projection, Detail detail);

private:
    CoreReader cores_;
    UsageReader users_;
    UsageReader workloads_;
    UsageReader tasks_;
};

/// Whether two sums are equal in every column that both have counted in full.
bool agree(const Counts& one, const Counts& other);

/// The sum on which two of the three agree, if any.
std::optional<Counts> majority(const Counts& users, const Counts& workloads, const Counts& attributed);

}  // namespace cpc
