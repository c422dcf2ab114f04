// What a reader of an answer should know about its filters.
#pragma once

#include <string>

#include "model/filter.hpp"
#include "querying/session/table.hpp"

namespace cpc::client {

/// Like "cgroup=/a or below" or "process=1 or 2".
std::string filter_text(const Filter& filter);

/// Adds a note for each name that is longer than the kernel's.
void add_cut_name_notes(const Query& query, Table& table);

/// If the table has no rows, adds the likely reasons.
void add_empty_answer_notes(const Query& query, Table& table);

}  // namespace cpc::client
