#include "store/checkpoints.hpp"

namespace cpc {
namespace {

constexpr std::size_t seal_bytes = 4;

/// Ends each stored value. A damaged reading would otherwise be booked as a huge gain.
std::string seal_of(std::string_view key, std::string_view value) {
    const std::hash<std::string_view> hash;
    const std::size_t bits = hash(key) + 3 * hash(value);
    return {reinterpret_cast<const char*>(&bits), seal_bytes};
}

}  // namespace

Checkpoint read_checkpoint(Database& database) {
    Checkpoint checkpoint{.replaces = true};
    for (Statement entries(database, "SELECT key, value FROM checkpoint"); entries.next();) {
        const std::string key = entries.bytes(0);
        const std::string sealed = entries.bytes(1);
        std::string value = sealed.substr(0, sealed.size() - seal_bytes);
        if (sealed.ends_with(seal_of(key, value))) {
            checkpoint.entries.emplace(key, std::move(value));
        }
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
        value ? put.with(key, *value + seal_of(key, *value)).run() : remove.with(key).run();
    }
}

std::size_t bytes_of(const Checkpoint& change) {
    std::size_t bytes = 0;
    for (const auto& [key, value] : change.entries) {
        bytes += key.size() + (value ? value->size() + seal_bytes : 0);
    }
    return bytes;
}

std::size_t stored_checkpoint_bytes(Database& database) {
    return static_cast<std::size_t>(
        database.integer("SELECT sum(length(key) + length(value)) FROM checkpoint"));
}

}  // namespace cpc
