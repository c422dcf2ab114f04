#pragma once

#include <chrono>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ledger/cgroup_paths.hpp"
#include "ledger/late_labels.hpp"

namespace cpc {

/// The values of each subject, by key. An empty value is a label that has been removed, whose next value will
/// therefore not be a first one.
using LabelsBySubject = std::map<std::string, std::map<std::string, std::string>>;

/// What the store must do after labels have changed.
struct LabelUpdate {
    /// All the labels of each subject that has changed. None if the subject has been forgotten.
    LabelsBySubject subjects;
    LateLabels late;
    WallTime time;

    bool empty() const { return subjects.empty(); }
    void append(LabelUpdate&& later);
};

/// The labels that hold now. Work takes a copy when it is booked, so forgetting a subject changes no sum.
class LabelTable {
public:
    static constexpr std::size_t most_keys = 32;  ///< of one subject
    static constexpr std::size_t default_room = 8 << 20;
    /// How long a pod or container is remembered without a thread.
    static constexpr Duration idle_pod_lasts = std::chrono::hours(1);

    explicit LabelTable(CgroupPaths& paths) : paths_(paths) {}

    /// `node` is the setting node-cgroup, and `room` is in bytes.
    void restore(const LabelsBySubject& stored, std::string node, std::size_t room);
    const std::string& node() const { return node_; }

    /// The packed and interned labels of a cgroup, whose path is interned. Null if it has none.
    SharedText of(const CgroupPath& path) const;
    LabelsBySubject all() const;

    /// Sets these values and keeps the others. `live` are the cgroups that have threads, whose labels are
    /// never forgotten. Throws Error, and then nothing has changed.
    LabelUpdate set(const LabelsBySubject& values, const std::vector<CgroupPath>& live, WallTime time,
                    Duration uptime);
    /// Lets go of the paths that `of` has been asked about.
    void drop_cache() { cache_.clear(); }

private:
    struct Entry {
        std::map<std::string, std::string> values;
        Duration used{};  ///< the uptime at which it was last set, or seen with a thread
        bool live = false;
    };

    void note_live(const std::vector<CgroupPath>& live, Duration uptime);
    void check_fits(const LabelsBySubject& values) const;
    void forget_some(Duration uptime, LabelUpdate& update);

    CgroupPaths& paths_;
    std::string node_;
    std::size_t room_ = default_room;
    std::map<std::string, Entry> entries_;
    mutable std::unordered_map<CgroupPath, SharedText> cache_;
};

}  // namespace cpc
