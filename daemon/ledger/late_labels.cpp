#include "ledger/late_labels.hpp"

#include <algorithm>
#include <utility>

#include "ledger/label_subjects.hpp"
#include "model/labels.hpp"

namespace cpc {

void LateLabels::add(const LateLabels& later) {
    node = later.node;
    for (const auto& [subject, values] : later.by_subject) {
        std::vector<Value>& own = by_subject[subject];
        own.insert(own.end(), values.begin(), values.end());
    }
}

bool LateLabels::concerns(std::string_view path) const {
    return std::ranges::any_of(subjects_of(path, node),
                               [&](const RankedSubject& each) { return by_subject.contains(each.subject); });
}

SharedText LateLabels::cover(std::string_view path, const SharedText& labels, WallTime end,
                             std::int64_t rollup) const {
    if (empty() || path.empty()) {
        return labels;
    }
    std::optional<Labels> covered;
    bool changed = false;
    for (const auto& [subject, rank] : subjects_of(path, node)) {
        const auto found = by_subject.find(subject);
        if (found == by_subject.end()) {
            continue;
        }
        Labels& all = covered ? *covered : covered.emplace(unpack_labels(view_of(labels)));
        for (const Value& late : found->second) {
            // It replaces a value that the work only inherited.
            const auto own = all.find(late.key);
            if (end > late.since && rollup <= late.last_rollup &&
                (own == all.end() || own->second.rank < rank)) {
                all[late.key] = {late.value, rank};
                changed = true;
            }
        }
    }
    return covered && changed ? pack_labels(*covered) : labels;
}

void LateLabels::cover(Interval& interval) const {
    std::map<std::pair<CgroupPath, SharedText>, SharedText> known;
    // Of a thread or a holder.
    const auto relabel = [&](auto& thread) {
        const auto [entry, fresh] = known.try_emplace({thread.cgroup, thread.labels});
        if (fresh) {
            entry->second = cover(*thread.cgroup, thread.labels);
        }
        return std::exchange(thread.labels, entry->second) != entry->second;
    };
    // An entry's labels are part of its key.
    std::vector<Usage> moved;
    for (auto entry = interval.usage.begin(); entry != interval.usage.end();) {
        entry->second.waits = with_holders(entry->second.waits, relabel);
        if (relabel(entry->second.thread)) {
            moved.push_back(std::move(entry->second));
            entry = interval.usage.erase(entry);
        } else {
            ++entry;
        }
    }
    for (const Usage& usage : moved) {
        interval.add_apart(usage);
    }
    for (ThreadTotals& exit : interval.exited_threads) {
        relabel(exit.thread);
    }
    for (ProcessTotals& exit : interval.exited_processes) {
        relabel(exit.leader);
    }
}

}  // namespace cpc
