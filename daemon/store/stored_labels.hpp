// The tables cgroup_label and late_label. Every function throws Error.
#pragma once

#include "ledger/label_table.hpp"
#include "store/sqlite.hpp"

namespace cpc {

LabelsBySubject read_labels(Database& database);
void write_labels(Database& database, const LabelsBySubject& changed);

/// The first values that some stored rollups may still lack. `node` is the setting node-cgroup.
LateLabels read_late_labels(Database& database, std::string_view node);

/// The highest revision of any rollup; 0 if no late label has covered one.
std::int64_t latest_revision(Database& database);

}  // namespace cpc
