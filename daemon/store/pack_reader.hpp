#pragma once

#include <map>

#include "store/pack.hpp"
#include "store/pack_records.hpp"

namespace cpc {

/// Walks over packs, and over the tasks of each. It throws an Error with the code `damaged` at a malformed
/// one.
class PackReader {
public:
    /// `where` is the SQL that chooses the packs.
    PackReader(Database& database, const std::string& where);

    /// Starts anew, with these values for the parameters of `where`.
    template <class... Values>
    void start(const Values&... values) {
        row_.with(values...);
    }
    bool next_pack();
    bool next_task();

    std::int64_t id() const { return id_; }
    std::int64_t layout() const { return layout_; }
    const PackKind& kind() const { return kind_; }
    const PackedTask& task() const { return task_; }
    const StoredCounts& counts() const { return counts_; }
    ProcessKey process() const { return kind_.process ? kind_.process->first : ProcessKey{task_.key}; }
    Pid pid() const { return kind_.process ? kind_.process->second : static_cast<Pid>(raw(task_.tid)); }

private:
    Database& database_;
    Statement row_;
    std::map<std::int64_t, RecordFormat> formats_;  ///< by layout
    const RecordFormat* format_ = nullptr;
    std::int64_t id_ = 0;
    std::int64_t layout_ = 0;
    PackKind kind_;
    PackBase base_;
    std::int64_t tasks_left_ = 0;
    std::string bytes_;
    RecordReader records_{{}};
    PackedTask task_;
    StoredCounts counts_;
};

}  // namespace cpc
