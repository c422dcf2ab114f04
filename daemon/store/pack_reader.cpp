#include "store/pack_reader.hpp"

#include "base/error.hpp"

namespace cpc {
namespace {

/// The columns of the table, in their order.
namespace pack_at {
enum {
    id,
    uses,
    tasks = uses + pack_use_columns.size(),
    boot,
    layout,
    workload,
    name,
    process,
    pid,
    parent,
    threads = parent + parent_fields,
    marks,
    high_marks,
    unknown,
    base_key,
    base_ns,
    records
};
}

}  // namespace

PackReader::PackReader(Database& database, const std::string& where)
    : database_(database), row_(database, "SELECT * FROM pack WHERE " + where) {}

bool PackReader::next_pack() {
    if (!row_.next()) {
        return false;
    }
    database_.check_interruption();
    id_ = row_.integer(pack_at::id);
    layout_ = row_.integer(pack_at::layout);
    kind_ = {.workload = row_.integer(pack_at::workload),
             .name = row_.integer(pack_at::name),
             .parent = parent_in(row_, pack_at::parent),
             .threads = row_.id<std::uint64_t>(pack_at::threads),
             .marks = {row_.id<std::uint64_t>(pack_at::marks), row_.id<std::uint64_t>(pack_at::high_marks),
                       row_.id<std::uint32_t>(pack_at::unknown)}};
    for (std::size_t use = 0; use < kind_.uses.size(); ++use) {
        kind_.uses.at(use) = row_.integer(pack_at::uses + static_cast<int>(use)) != 0;
    }
    if (!row_.null(pack_at::process)) {
        kind_.process = {row_.id<ProcessKey>(pack_at::process), row_.id<Pid>(pack_at::pid)};
    }
    base_ = {row_.id<std::uint64_t>(pack_at::base_key),
             row_.null(pack_at::base_ns) ? std::nullopt : std::optional(row_.time(pack_at::base_ns))};
    tasks_left_ = row_.integer(pack_at::tasks);
    bytes_ = row_.bytes(pack_at::records);
    records_ = RecordReader(bytes_);
    counts_ = {.marks = kind_.marks};
    if (!formats_.contains(layout_)) {
        formats_.try_emplace(layout_, layout_in(read_layouts(database_), layout_));
    }
    format_ = &formats_.at(layout_);
    return true;
}

bool PackReader::next_task() {
    RecordFormat::Fields fields;
    const bool found = records_.next(fields);
    if (found != (tasks_left_-- > 0)) {
        throw Error("read the database", "a pack does not have the tasks that were stored", damaged);
    }
    if (found) {
        format_->read(fields, base_, task_, counts_);
    }
    return found;
}

}  // namespace cpc
