#include "store/pack_writer.hpp"

namespace cpc {
namespace {

/// About 16 kB. A reader holds a whole pack in memory, and trimming may have to write one anew.
constexpr std::size_t most_tasks = 512;
/// About what a pack takes without its records.
constexpr std::size_t header_bytes = 53;

}  // namespace

PackWriter::PackWriter(Database& database, const Rollup& rollup, const Layout& layout)
    : rollup_(rollup),
      format_(layout),
      insert_(database,
              "INSERT INTO pack VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
      next_id_(next_pack_id(database, rollup.id)) {}

void PackWriter::add(const PackKind& kind, const PackedTask& task, const StoredCounts& counts) {
    if (latest_ == open_.end() || latest_->first != kind) {
        latest_ = open_.try_emplace(kind).first;
    }
    OpenPack& pack = latest_->second;
    if (pack.records.records() == 0) {
        pack.base = {task.key, kind.has_exits() ? std::optional(task.started) : std::nullopt};
    }
    pack.records.add(format_.fields_of(task, counts, pack.base));
    if (pack.records.records() == most_tasks) {
        write(kind, pack);
    }
}

std::size_t PackWriter::finish() {
    for (auto& [kind, pack] : open_) {
        if (pack.records.records() != 0) {
            write(kind, pack);
        }
    }
    return bytes_;
}

void PackWriter::write(const PackKind& kind, OpenPack& pack) {
    insert_.with(next_id_++, kind.is(PackUse::usage), kind.is(PackUse::thread_exit),
                 kind.is(PackUse::process_exit), pack.records.records(), rollup_.boot, rollup_.layout,
                 kind.workload, kind.name, kind.process ? std::optional(kind.process->first) : std::nullopt,
                 kind.process ? std::optional(kind.process->second) : std::nullopt);
    bind_parent(insert_, kind.parent);
    const std::string records = pack.records.take();
    insert_
        .then(kind.threads, kind.marks.low, kind.marks.high, kind.marks.unknown, pack.base.key,
              pack.base.time, records)
        .run();
    bytes_ += header_bytes + records.size();
}

}  // namespace cpc
