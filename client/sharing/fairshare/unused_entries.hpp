#pragma once

#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

/// Finds the entries of a shares file that match no work, as a mistyped one never does, and those
/// that folded work is beyond.
class UnusedEntries {
public:
    /// `shares` must outlive this object.
    explicit UnusedEntries(const Shares& shares)
        : shares_(shares), used_(shares.claims().entries().size()), undecided_(used_) {}

    /// Strikes off every entry that the work matches, even one that loses the work to a stronger entry.
    void add_work(const Claimable& work);
    /// A sentence for each entry that is left, in the file's order.
    std::vector<std::string> notes() const;

private:
    const Shares& shares_;
    std::vector<bool> used_, undecided_;
};

}  // namespace cpc::client
