#include "store/pack.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/pack_records.hpp"

namespace cpc {
namespace {

/// A key ends with the thread's id in the initial pid namespace, so most tids are stored as 0.
std::int64_t tid_in(std::uint64_t key) {
    return static_cast<std::int64_t>(key & 0x3fffff);
}

enum Field { key_field, tid_field, started_field, lived_field, cpu_field };

std::size_t first_count(const PackBase& base) {
    return base.time ? cpu_field + 1 : tid_field + 1;
}

/// Wraps around, since damaged fields may have any value.
std::int64_t wrapping_sum(std::int64_t one, std::int64_t other) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(one) + static_cast<std::uint64_t>(other));
}

WallTime later_by(WallTime time, std::int64_t ns) {
    return WallTime(Duration(wrapping_sum(time.time_since_epoch().count(), ns)));
}

}  // namespace

RecordFormat::RecordFormat(const Layout& layout) : raw_positions_(std::min(layout.size(), stored_columns)) {
    for (const QuantityColumns& quantity : quantities_in(layout)) {
        if (quantity.charged != quantity.raw && std::max(quantity.charged, quantity.raw) < stored_columns) {
            raw_positions_[quantity.charged] = quantity.raw;
        }
    }
}

bool RecordFormat::fits(const Counts& counts) {
    Count all = 0;
    for (std::size_t column = 0; column < counts.values.size(); ++column) {
        all |= counts[column];
    }
    return all <= INT64_MAX;
}

RecordFormat::Fields RecordFormat::fields_of(const PackedTask& task, const StoredCounts& counts,
                                             const PackBase& base) const {
    Fields fields = {static_cast<std::int64_t>(task.key - base.key),
                     std::int64_t{raw(task.tid)} - tid_in(task.key)};
    if (base.time) {
        fields[started_field] = (task.started - *base.time).count();
        fields[lived_field] = (task.ended - task.started).count();
        fields[cpu_field] = task.cpu ? std::int64_t{raw(*task.cpu)} : -1;
    }
    const auto value_at = [&](std::size_t position) {
        return static_cast<std::int64_t>(counts.values[position]);
    };
    for (std::size_t position = 0; position < raw_positions_.size(); ++position) {
        const std::optional<std::size_t>& of = raw_positions_[position];
        fields[first_count(base) + position] = of ? value_at(*of) - value_at(position) : value_at(position);
    }
    return fields;
}

void RecordFormat::read(const Fields& fields, const PackBase& base, PackedTask& task,
                        StoredCounts& counts) const {
    task.key = base.key + static_cast<std::uint64_t>(fields[key_field]);
    task.tid = static_cast<Tid>(wrapping_sum(fields[tid_field], tid_in(task.key)));
    if (base.time) {
        task.started = later_by(*base.time, fields[started_field]);
        task.ended = later_by(task.started, fields[lived_field]);
        task.cpu = fields[cpu_field] < 0 ? std::nullopt : std::optional(static_cast<Cpu>(fields[cpu_field]));
    }
    const auto field_at = [&](std::size_t position) {
        return static_cast<std::uint64_t>(fields[first_count(base) + position]);
    };
    for (std::size_t position = 0; position < raw_positions_.size(); ++position) {
        const std::optional<std::size_t>& of = raw_positions_[position];
        counts.values[position] = of ? field_at(*of) - field_at(position) : field_at(position);
        if (counts.values[position] > INT64_MAX) {
            throw Error("read the database", "a pack of tasks has a negative count", damaged);
        }
    }
}

std::int64_t next_pack_id(Database& database, std::int64_t rollup) {
    return Statement(database, "SELECT max(id) + 1 FROM pack WHERE id BETWEEN ? AND ?")
        .with(first_pack_id(rollup), last_pack_id(rollup))
        .first()
        .value_or(first_pack_id(rollup));
}

void end_pack_use(Database& database, PackUse use, std::int64_t first, std::int64_t last) {
    const char* column = pack_use_columns.at(raw(use));
    Statement(database, fmt::format("DELETE FROM pack WHERE id BETWEEN ? AND ? AND {} = {}",
                                    fmt::join(pack_use_columns, " + "), column))
        .with(first, last)
        .run();
    // The row keeps its length, so SQLite writes only the page that has the column.
    Statement(database, fmt::format("UPDATE pack SET {0} = 0 WHERE id BETWEEN ? AND ? AND {0}", column))
        .with(first, last)
        .run();
}

std::int64_t split_pack(Database& database, std::int64_t id, std::size_t tasks) {
    RecordWriter head;
    RecordWriter rest;
    {
        Statement row(database, "SELECT records FROM pack WHERE id = ?");
        const std::string bytes = row.with(id).next() ? row.bytes(0) : std::string();
        RecordReader records(bytes);
        for (RecordFormat::Fields fields; records.next(fields);) {
            (head.records() < tasks ? head : rest).add(fields);
        }
    }
    const std::int64_t new_id = next_pack_id(database, id >> pack_id_bits);
    const std::size_t moved = head.records();
    const std::size_t left = rest.records();
    Statement(
        database,
        "INSERT INTO pack SELECT ?, is_usage, is_thread_exit, is_process_exit, ?, boot, layout, workload, "
        "name, process, pid, ppid, parent, own_parent, threads, marks, high_marks, unknown, base_key, "
        "base_ns, ? FROM pack WHERE id = ?")
        .with(new_id, moved, head.take(), id)
        .run();
    Statement(database, "UPDATE pack SET tasks = ?, records = ? WHERE id = ?")
        .with(left, rest.take(), id)
        .run();
    return new_id;
}

}  // namespace cpc
