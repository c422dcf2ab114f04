#include "store/stored_labels.hpp"

namespace cpc {

LabelsBySubject read_labels(Database& database) {
    LabelsBySubject labels;
    for (Statement row(database, "SELECT subject, name, value FROM cgroup_label"); row.next();) {
        labels[row.bytes(0)][row.bytes(1)] = row.bytes(2);
    }
    return labels;
}

void write_labels(Database& database, const LabelsBySubject& changed) {
    Statement remove(database, "DELETE FROM cgroup_label WHERE subject = ?");
    Statement insert(database, "INSERT INTO cgroup_label VALUES (?, ?, ?)");
    for (const auto& [subject, values] : changed) {
        remove.with(subject).run();
        for (const auto& [key, value] : values) {
            insert.with(subject, key, value).run();
        }
    }
}

LateLabels read_late_labels(Database& database, std::string_view node) {
    LateLabels late = {.node = std::string(node)};
    for (Statement row(database, "SELECT subject, name, value, since_ns, last_rollup FROM late_label");
         row.next();) {
        late.by_subject[row.bytes(0)].push_back({row.bytes(1), row.bytes(2), row.time(3), row.integer(4)});
    }
    return late;
}

std::int64_t latest_revision(Database& database) {
    return database.integer("SELECT max(revision) FROM rollup");
}

}  // namespace cpc
