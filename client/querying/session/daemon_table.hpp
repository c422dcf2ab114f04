#pragma once

#include "querying/session/table.hpp"

namespace cpc::client {

/// Makes a table that owns `answer`. Throws Error if the daemon is too old to name its columns.
Table table_of(cpcq_answer* answer, Origin origin);

}  // namespace cpc::client
