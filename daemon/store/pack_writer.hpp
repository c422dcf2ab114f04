#pragma once

#include <map>

#include "store/coverage.hpp"
#include "store/pack.hpp"
#include "store/pack_records.hpp"

namespace cpc {

/// Sorts one rollup's tasks into packs by their kind. It must not outlive its transaction.
class PackWriter {
public:
    PackWriter(Database& database, const Rollup& rollup, const Layout& layout);

    void add(const PackKind& kind, const PackedTask& task, const StoredCounts& counts);
    /// Stores the packs that are not yet full. Returns about how many bytes all the packs take.
    std::size_t finish();

private:
    struct OpenPack {
        RecordWriter records;
        PackBase base;
    };
    using OpenPacks = std::map<PackKind, OpenPack>;

    void write(const PackKind& kind, OpenPack& pack);

    const Rollup& rollup_;
    RecordFormat format_;
    Statement insert_;
    std::int64_t next_id_;
    OpenPacks open_;
    OpenPacks::iterator latest_ = open_.end();
    std::size_t bytes_ = 0;
};

}  // namespace cpc
