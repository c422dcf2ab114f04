#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <vector>

namespace cpc {

/// How many bytes the store can give a checkpoint, counted before it compresses them.
struct CheckpointRoom {
    std::size_t in_all = SIZE_MAX;
    std::size_t at_once = SIZE_MAX;  ///< with one rollup
};

/// The ledger's state as a log that only the ledger understands, or the parts to add to such a log. It is
/// stored in a rollup's transaction, and tells the next daemon exactly what has been booked.
struct Checkpoint {
    /// True if these parts replace all earlier ones.
    bool replaces = false;
    std::vector<std::string> parts;

    void append(Checkpoint&& later) {
        if (later.replaces) {
            *this = std::move(later);
        } else {
            std::move(later.parts.begin(), later.parts.end(), std::back_inserter(parts));
        }
    }
};

}  // namespace cpc
