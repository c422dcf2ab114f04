// A pack is one row with many tasks of one kind, each a short record. The same record can be a thread's usage
// in a rollup, its exit and its process's exit, so a short process is stored once. schema/sql has the format.
#pragma once

#include <array>
#include <optional>

#include "store/catalog.hpp"
#include "store/columns.hpp"

namespace cpc {

/// What the records of a pack are. Each is a column of the table, and a pack goes when none is left.
enum class PackUse { usage, thread_exit, process_exit };
inline constexpr std::array pack_use_columns = {"is_usage", "is_thread_exit", "is_process_exit"};

/// A pack's id is that of its rollup, followed by this many bits.
inline constexpr int pack_id_bits = 24;
constexpr std::int64_t first_pack_id(std::int64_t rollup) {
    return rollup << pack_id_bits;
}
constexpr std::int64_t last_pack_id(std::int64_t rollup) {
    return first_pack_id(rollup + 1) - 1;
}

/// What the tasks of a pack have in common.
struct PackKind {
    std::array<bool, pack_use_columns.size()> uses{};
    std::int64_t workload = 0;
    std::int64_t name = no_text;
    /// Empty if each task is a process, or the leader of one: its key and tid are then the process's too.
    std::optional<std::pair<ProcessKey, Pid>> process;
    std::optional<StoredParent> parent;
    std::uint64_t threads = 0;  ///< of each exited process
    StoredMarks marks;

    bool is(PackUse use) const { return uses.at(raw(use)); }
    bool has_exits() const { return is(PackUse::thread_exit) || is(PackUse::process_exit); }
    auto operator<=>(const PackKind&) const = default;
};

/// What is a task's own, apart from its counts.
struct PackedTask {
    std::uint64_t key = 0;
    Tid tid{};
    // Only exits have these.
    WallTime started;
    WallTime ended;
    std::optional<Cpu> cpu;
};

/// What the records of a pack are counted from. Threads that began together have keys that are close.
struct PackBase {
    std::uint64_t key = 0;
    std::optional<WallTime> time;  ///< empty in a pack that has never had exits
};

/// Turns a task into the fields of a record and back.
class RecordFormat {
public:
    static constexpr std::size_t most_fields = 5 + stored_columns;
    using Fields = std::array<std::int64_t, most_fields>;

    explicit RecordFormat(const Layout& layout);

    /// Whether the counts fit into a record, whose fields are SQL's integers.
    static bool fits(const Counts& counts);

    Fields fields_of(const PackedTask& task, const StoredCounts& counts, const PackBase& base) const;
    /// Fills in the task, and the values of `counts`. Throws an Error with the code `damaged`.
    void read(const Fields& fields, const PackBase& base, PackedTask& task, StoredCounts& counts) const;

private:
    /// For each position, that of its raw count if it is a charge.
    std::vector<std::optional<std::size_t>> raw_positions_;
};

// Call these inside a transaction.

/// An id for another pack of that rollup.
std::int64_t next_pack_id(Database& database, std::int64_t rollup);
/// Takes a use from the packs with ids from `first` to `last`.
void end_pack_use(Database& database, PackUse use, std::int64_t first, std::int64_t last);
/// Moves the first `tasks` of a pack into a new one, and returns its id.
std::int64_t split_pack(Database& database, std::int64_t id, std::size_t tasks);

}  // namespace cpc
