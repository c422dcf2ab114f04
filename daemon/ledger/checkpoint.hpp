#pragma once

#include <map>
#include <optional>
#include <string>

namespace cpc {

/// The ledger's state, or a change to it, as keys and values that only the ledger understands. It is stored
/// in a rollup's transaction, and tells the next daemon exactly what has been booked.
struct Checkpoint {
    /// True if these entries replace all earlier ones.
    bool replaces = false;
    /// An empty value removes the key.
    std::map<std::string, std::optional<std::string>> entries;

    void append(Checkpoint&& later) {
        if (later.entries.empty() && !later.replaces) {
            return;
        }
        if (!later.replaces) {
            // Where both have a key, `merge` keeps the later value.
            later.entries.merge(entries);
        }
        entries = std::move(later.entries);
        replaces = replaces || later.replaces;
    }
};

}  // namespace cpc
