#include "querying/fleet/sql_workloads.hpp"

#include <fmt/core.h>

#include "model/workload_keys.hpp"
#include "querying/fleet/clickhouse.hpp"

namespace cpc::client {

std::string sql_workload_field(const Field& field) {
    if (!field.name.starts_with(label_prefix)) {
        return field.name;
    }
    return fmt::format(
        "if(has(label_keys, {0}), label_values[indexOf(label_keys, {0})], if(has(label_keys, {1}), {2}, ''))",
        sql_text(field.name.substr(label_prefix.size())), sql_text(any_label), sql_text(lost_value));
}

SharedText labels_with(const std::vector<Field>& fields, const std::vector<std::string>& values) {
    Labels labels = {{std::string(accounted_label), {}}};
    for (std::size_t index = 0; index < fields.size(); ++index) {
        const std::string& name = fields[index].name;
        if (!name.starts_with(label_prefix)) {
            labels[':' + name] = {values.at(index)};
        } else if (!values.at(index).empty()) {
            labels[name.substr(label_prefix.size())] = {values.at(index)};
        }
    }
    return pack_labels(labels);
}

}  // namespace cpc::client
