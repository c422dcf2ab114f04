#include "ledger/label_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ledger/cgroup_folding.hpp"
#include "ledger/label_subjects.hpp"
#include "model/cgroup_path.hpp"
#include "model/labels.hpp"

namespace cpc {
namespace {

using Values = std::map<std::string, std::string>;

/// About what a subject takes, in memory and on disk.
std::size_t bytes_of(const std::string& subject, const Values& values) {
    std::size_t bytes = 128 + subject.size();
    for (const auto& [key, value] : values) {
        bytes += 96 + key.size() + value.size();
    }
    return bytes;
}

/// `values` after the `changes`. Past the limit on keys, those that have been removed are forgotten.
Values changed(Values values, const Values& changes) {
    for (const auto& [key, value] : changes) {
        if (!value.empty() || values.contains(key)) {
            values[key] = value;
        }
    }
    if (values.size() > LabelTable::most_keys) {
        std::erase_if(values, [](const auto& label) { return label.second.empty(); });
    }
    return values;
}

}  // namespace

void LabelUpdate::append(LabelUpdate&& later) {
    // Where both have a subject, `merge` keeps the later labels.
    later.subjects.merge(subjects);
    subjects = std::move(later.subjects);
    late.add(later.late);
    time = std::max(time, later.time);
}

void LabelTable::restore(const LabelsBySubject& stored, std::string node, std::size_t room) {
    node_ = std::move(node);
    room_ = room;
    for (const auto& [subject, values] : stored) {
        entries_[subject].values = values;
    }
}

SharedText LabelTable::of(const CgroupPath& path) const {
    if (entries_.empty()) {
        return nullptr;
    }
    const auto [known, fresh] = cache_.try_emplace(path);
    if (fresh) {
        Labels labels;
        for (const auto& [subject, rank] : subjects_of(*path, node_)) {
            const auto entry = entries_.find(subject);
            if (entry == entries_.end()) {
                continue;
            }
            for (const auto& [key, value] : entry->second.values) {
                if (!value.empty()) {
                    labels[key] = {value, rank};
                }
            }
        }
        known->second = paths_.intern(pack_labels(labels));
    }
    return known->second;
}

LabelsBySubject LabelTable::all() const {
    LabelsBySubject all;
    for (const auto& [subject, entry] : entries_) {
        all.emplace_hint(all.end(), subject, entry.values);
    }
    return all;
}

void LabelTable::note_live(const std::vector<CgroupPath>& live, Duration uptime) {
    for (auto& [subject, entry] : entries_) {
        entry.live = false;
        // A subject that was stored counts as used when it is first seen.
        entry.used = entry.used == Duration{} ? uptime : entry.used;
    }
    for (const CgroupPath& path : live) {
        for (const RankedSubject& covering : subjects_of(*path, node_)) {
            if (const auto entry = entries_.find(covering.subject); entry != entries_.end()) {
                entry->second.live = true;
                entry->second.used = uptime;
            }
        }
    }
}

void LabelTable::check_fits(const LabelsBySubject& values) const {
    std::size_t needed = 0;
    for (const auto& [subject, entry] : entries_) {
        needed += entry.live && !values.contains(subject) ? bytes_of(subject, entry.values) : 0;
    }
    for (const auto& [subject, changes] : values) {
        const auto entry = entries_.find(subject);
        const Values after = changed(entry != entries_.end() ? entry->second.values : Values(), changes);
        if (after.size() > most_keys) {
            throw Error("label " + quote(subject),
                        fmt::format("it would have more than {} labels", most_keys), E2BIG,
                        "KEY= removes one.");
        }
        needed += bytes_of(subject, after);
    }
    if (needed > room_) {
        throw Error("set the labels",
                    fmt::format("those of cgroups with threads would take more than {} KiB", room_ / 1024),
                    E2BIG,
                    room_ < default_room ? "Raise max-disk (--max-disk)." : "Label a common parent instead.");
    }
}

LabelUpdate LabelTable::set(const LabelsBySubject& values, const std::vector<CgroupPath>& live, WallTime time,
                            Duration uptime) {
    note_live(live, uptime);
    check_fits(values);
    LabelUpdate update = {.late = {.node = node_}, .time = time};
    for (const auto& [subject, changes] : values) {
        Entry& entry = entries_[subject];
        Values after = changed(entry.values, changes);
        for (const auto& [key, value] : after) {
            if (!entry.values.contains(key)) {
                update.late.by_subject[subject].push_back({key, value, time - LateLabels::reach});
            }
        }
        if (after != entry.values) {
            update.subjects[subject] = after;
        }
        entry = {std::move(after), uptime, true};
        if (entry.values.empty()) {
            entries_.erase(subject);
        }
    }
    forget_some(uptime, update);
    if (!update.empty()) {
        drop_cache();
    }
    return update;
}

/// When room is short, subjects go from the fullest folder first, there from the largest family of like
/// names, and there the oldest. So ten thousand jobs do not cost a stopped service its labels.
void LabelTable::forget_some(Duration uptime, LabelUpdate& update) {
    using Entries = decltype(entries_);
    std::size_t bytes = 0;
    const auto forget = [&](Entries::iterator entry) {
        bytes -= bytes_of(entry->first, entry->second.values);
        update.subjects[entry->first].clear();
        entries_.erase(entry);
    };
    std::vector<Entries::iterator> idle;
    for (auto next = entries_.begin(); next != entries_.end();) {
        const auto entry = next++;
        bytes += bytes_of(entry->first, entry->second.values);
        if (!is_cgroup_subject(entry->first) && uptime - entry->second.used > idle_pod_lasts) {
            forget(entry);
        } else if (!entry->second.live) {
            idle.push_back(entry);
        }
    }
    if (bytes <= room_) {
        return;
    }
    std::ranges::stable_sort(idle, std::greater(),
                             [](Entries::iterator entry) { return entry->second.used; });
    std::map<std::string, std::size_t> in_family;
    std::vector<std::pair<std::size_t, std::size_t>> by_family_turn;
    for (std::size_t index = 0; index < idle.size(); ++index) {
        by_family_turn.emplace_back(in_family[family_name(idle[index]->first)]++, index);
    }
    std::ranges::sort(by_family_turn);
    std::map<std::string_view, std::size_t> in_folder;
    std::set<std::pair<std::size_t, std::size_t>, std::greater<>> order;
    for (const auto& [turn, index] : by_family_turn) {
        order.emplace(in_folder[parent_of(idle[index]->first)]++, index);
    }
    // More than is needed, so that the next call need not rank them all again.
    for (auto next = order.begin(); next != order.end() && bytes > room_ / 8 * 7; ++next) {
        forget(idle[next->second]);
    }
}

}  // namespace cpc
