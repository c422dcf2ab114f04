// Reads the causes of lost time from an answer of GetWaits or GetCauses.
#pragma once

#include <string>
#include <vector>

#include "querying/session/session.hpp"

namespace cpc::client {

struct Cause {
    std::string name;  ///< as in JSON
    Count ns = 0;
    /// In words; for a neighbour, its name.
    std::string what;
    /// False for time that was lost while running.
    bool of_wait = true;
    /// The neighbour's row in the answer.
    std::optional<std::size_t> row;
};

/// What the host's charges say of SMT siblings.
enum class Siblings {
    none,
    charged,   ///< time that is received and not charged has gone to one
    weighted,  ///< core weights hide that
};

Siblings siblings_of(Session& session);

/// Unknown where the kernel does not sum waits.
Amount wait_of(const Table& answer, std::size_t row);

/// The causes of a row of GetWaits that have any time, the largest first. Neighbours are at most one of them.
std::vector<Cause> causes_of_victim(const Table& answer, std::size_t row, Siblings siblings);

/// Likewise for the first row of GetCauses, with each neighbour apart.
std::vector<Cause> causes_by_neighbour(const Table& answer, Siblings siblings);

/// Gives a row's keys as one name for people, such as "gzip in backup.service". It refers to the answer.
std::function<std::string(std::size_t row)> row_namer(const Table& answer);

/// For JSON and CSV: a column for each key. `row_of` gives the answer's row for one of the sheet's.
std::vector<Column> key_columns_of(const Table& answer,
                                   const std::function<std::optional<std::size_t>(std::size_t)>& row_of);

/// The answer's notes, and sentences on its gaps and on what was not counted.
std::vector<std::string> notes_on_waits(const Table& answer, Siblings siblings);

}  // namespace cpc::client
