#pragma once

#include <map>
#include <optional>
#include <string>

namespace cpc {

/// The ledger's state as keys and values that only the ledger understands, or a change to that. Stored in a
/// rollup's transaction, it tells the next daemon exactly what has been booked.
struct Checkpoint {
    /// All earlier entries are void.
    bool replaces = false;
    /// An empty value removes the key.
    std::map<std::string, std::optional<std::string>> entries;

    void append(Checkpoint&& later) {
        if (later.entries.empty() && !later.replaces) {
            return;
        }
        if (!later.replaces) {
            // This keeps the later value of a key that both have.
            later.entries.merge(entries);
        }
        entries = std::move(later.entries);
        replaces = replaces || later.replaces;
    }
};

}  // namespace cpc
