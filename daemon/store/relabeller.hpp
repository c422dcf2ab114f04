#pragma once

#include "ledger/label_table.hpp"
#include "store/recent_subjects.hpp"
#include "store/space.hpp"

namespace cpc {

/// Stores changes of labels, and writes late labels into the rollups that they cover. Readers add the late
/// labels that are still waiting, so no answer depends on how far this has got.
class Relabeller {
public:
    /// `node` is the setting node-cgroup.
    Relabeller(Database& database, Space& space, std::string_view node)
        : database_(database), space_(space), node_(node), recent_(database, node) {}

    Space::Outcome store(const LabelUpdate& update);
    /// Writes one rollup anew. False if there is nothing to do, or no room for it.
    bool step();

private:
    /// One walk over the rollups, for the late labels that were waiting when it began.
    struct Pass {
        std::int64_t first_revision;
        std::int64_t last_revision;
        std::int64_t done_rollup = 0;
    };

    void write_late(const LabelUpdate& update);
    void relabel_exits(const Rollup& rollup);

    Database& database_;
    Space& space_;
    std::string_view node_;
    RecentSubjects recent_;
    std::optional<Pass> pass_;
};

}  // namespace cpc
