// The labels and WorkloadKeys as the columns of cpc.usage have them.
#pragma once

#include <string>
#include <vector>

#include "model/dimensions.hpp"

namespace cpc::client {

/// Among a row's `label_keys`, says that the work may have had any other label too.
inline constexpr const char* any_label = "*";

/// The SQL for a field of the type FieldType::workload. It means nothing in rows whose `revision` is 0.
std::string sql_workload_field(const Field& field);

/// Labels from which those fields read as these values, whatever the work's path says.
SharedText labels_with(const std::vector<Field>& fields, const std::vector<std::string>& values);

}  // namespace cpc::client
