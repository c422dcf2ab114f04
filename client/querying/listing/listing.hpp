#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "output/printer.hpp"
#include "querying/session/table.hpp"

namespace cpc::client {

/// How a table is to be listed.
struct Listing {
    enum class Kind {
        totals,
        interval,
        history,
        tree,  ///< a command's threads, with their sum
    };

    Kind kind = Kind::totals;
    Format format = Format::table;
    /// The most rows; in history with steps, for each step.
    std::optional<std::size_t> limit;
    std::optional<Duration> step;
    bool charged = false;
    /// The client's own notes, which follow the daemon's.
    std::vector<std::string> notes;
};

/// The sheet refers to `table`.
Sheet sheet_of(const Table& table, const Listing& listing);

}  // namespace cpc::client
