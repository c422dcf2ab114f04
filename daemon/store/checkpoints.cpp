#include "store/checkpoints.hpp"

namespace cpc {

Checkpoint read_checkpoint(Database& database) {
    Checkpoint checkpoint{.replaces = true};
    for (Statement entries(database, "SELECT key, value FROM checkpoint"); entries.next();) {
        checkpoint.entries.emplace(entries.bytes(0), entries.bytes(1));
    }
    return checkpoint;
}

void write_checkpoint(Database& database, const Checkpoint& change) {
    if (change.replaces) {
        database.execute("DELETE FROM checkpoint");
    }
    Statement put(database, "INSERT OR REPLACE INTO checkpoint VALUES (?, ?)");
    Statement remove(database, "DELETE FROM checkpoint WHERE key = ?");
    for (const auto& [key, value] : change.entries) {
        value ? put.with(key, *value).run() : remove.with(key).run();
    }
}

}  // namespace cpc
