// Shrinks an Interval by merging rows into coarser ones: thread into process, then command, then cgroup, then
// an ancestor of that. Every sum at the coarser level stays exact.
#include <algorithm>
#include <set>
#include <string_view>

#include "ledger/cgroup_folding.hpp"
#include "ledger/fair_level.hpp"
#include "ledger/label_folding.hpp"

namespace cpc {
namespace {

using Key =
    std::tuple<ThreadKey, ProcessKey, Owner, Detail, std::string_view, std::string_view, std::string_view>;

Key key_at(const Usage& usage, Detail detail) {
    return {detail >= Detail::thread ? usage.thread.key : ThreadKey{},
            detail >= Detail::process ? usage.thread.process : ProcessKey{},
            usage.thread.owner,
            detail,
            detail >= Detail::command ? usage.command : std::string_view(),
            detail >= Detail::cgroup ? *usage.thread.cgroup : std::string_view(),
            view_of(usage.thread.labels)};
}

/// The entries that have one key.
struct Group {
    Count cpu_ns = 0;
    std::vector<Usage*> members;
    std::size_t turn = 0;  ///< its rank within its user's part of its cgroup
    bool kept = false;

    const ThreadInfo& thread() const { return members[0]->thread; }
};

/// The groups at level `detail`, the busiest first.
std::vector<Group> groups_at(std::span<Usage* const> entries, Detail detail) {
    std::map<Key, Group> by_key;
    for (Usage* usage : entries) {
        if (usage->detail >= detail) {
            Group& group = by_key[key_at(*usage, detail)];
            group.cpu_ns += usage->counts[cpu_time_column];
            group.members.push_back(usage);
        }
    }
    std::vector<Group> groups;
    groups.reserve(by_key.size());
    for (auto& [key, group] : by_key) {
        groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, std::greater(), &Group::cpu_ns);
    return groups;
}

/// Moves the groups at level `detail` that get no place one level coarser. A user's own places go round their
/// cgroups in turns, since the tenants of a container host may all be root.
void keep_busiest(std::span<Usage* const> entries, Detail detail, Places places) {
    if (entries.size() <= std::max(places.busiest, places.per_user)) {
        return;
    }
    std::vector<Group> groups = groups_at(entries, detail);
    std::map<std::pair<Uid, std::string_view>, std::size_t> turns;
    for (std::size_t rank = 0; rank < groups.size(); ++rank) {
        Group& group = groups[rank];
        group.kept = rank < places.busiest;
        group.turn = turns[{group.thread().owner.uid, *group.thread().cgroup}]++;
    }
    std::ranges::stable_sort(groups, {}, &Group::turn);
    std::map<Uid, std::size_t> taken;
    for (const Group& group : groups) {
        if (taken[group.thread().owner.uid]++ >= places.per_user && !group.kept) {
            for (Usage* usage : group.members) {
                usage->detail = static_cast<Detail>(raw(detail) - 1);
            }
        }
    }
}

/// Keeps `limit` users: those who last, and then the busiest.
void fold_users(std::span<Usage* const> entries, std::size_t limit, Lifetimes* lifetimes) {
    std::map<Uid, Count> cpu_ns;
    for (const Usage* usage : entries.size() > limit ? entries : entries.first(0)) {
        cpu_ns[usage->thread.owner.uid] += usage->counts[cpu_time_column];
    }
    cpu_ns.erase(folded_users.uid);
    if (cpu_ns.size() <= limit) {
        return;
    }
    std::set<std::tuple<bool, Count, Uid>> ranked;
    for (const auto& [uid, sum] : cpu_ns) {
        ranked.emplace(lifetimes != nullptr && lifetimes->lasts(uid), sum, uid);
    }
    for (auto user = ranked.begin(); cpu_ns.size() > limit; ++user) {
        cpu_ns.erase(std::get<Uid>(*user));
    }
    for (Usage* usage : entries) {
        if (!cpu_ns.contains(usage->thread.owner.uid)) {
            usage->thread.owner = folded_users;
        }
    }
}

void fold_labels(std::span<Usage* const> entries, std::size_t most_sets) {
    if (most_sets == SIZE_MAX) {
        return;
    }
    std::map<std::pair<Uid, std::string_view>, std::vector<Usage*>> by_cgroup;
    for (Usage* usage : entries) {
        if (usage->thread.labels && usage->detail >= Detail::cgroup) {
            by_cgroup[{usage->thread.owner.uid, *usage->thread.cgroup}].push_back(usage);
        }
    }
    for (const auto& [cgroup, members] : by_cgroup) {
        std::vector<LabelledWork> work;
        for (const Usage* usage : members) {
            work.push_back({usage->thread.labels, usage->counts[cpu_time_column]});
        }
        limit_label_sets(work, most_sets);
        for (std::size_t index = 0; index < members.size(); ++index) {
            members[index]->thread.labels = work[index].labels;
        }
    }
}

/// Drops the oldest exits of the users who have the most. True if there were too many.
template <class Exit>
bool keep_latest(std::vector<Exit>& exits, ThreadInfo Exit::*task, std::size_t limit) {
    if (exits.size() <= limit) {
        return false;
    }
    std::map<Uid, std::size_t> counts;
    for (const Exit& exit : exits) {
        ++counts[(exit.*task).owner.uid];
    }
    const std::size_t level = fair_level_of(counts, limit);
    std::vector<Exit> kept;
    for (Exit& exit : exits) {
        if (counts[(exit.*task).owner.uid]-- <= level) {
            kept.push_back(std::move(exit));
        }
    }
    exits = std::move(kept);
    return true;
}

}  // namespace

bool Interval::fold(const FoldLimits& limits, Lifetimes* lifetimes, std::string_view node) {
    std::vector<Usage*> entries;
    entries.reserve(usage.size());
    std::vector<std::tuple<Owner, CgroupPath, SharedText, Detail>> keys;
    keys.reserve(usage.size());
    for (auto& [key, entry] : usage) {
        entries.push_back(&entry);
        keys.emplace_back(entry.thread.owner, entry.thread.cgroup, entry.thread.labels, entry.detail);
    }
    fold_users(entries, limits.users, lifetimes);
    fold_cgroups(entries, limits, lifetimes, node);
    fold_labels(entries, limits.label_sets);
    keep_busiest(entries, Detail::command, limits.commands);
    keep_busiest(entries, Detail::process, limits.processes);
    keep_busiest(entries, Detail::thread, limits.threads);
    const bool changed =
        !std::equal(keys.begin(), keys.end(), entries.begin(), [](const auto& key, const Usage* entry) {
            return key ==
                   std::tie(entry->thread.owner, entry->thread.cgroup, entry->thread.labels, entry->detail);
        });

    std::map<UsageKey, Usage> before;
    before.swap(usage);
    std::map<Key, Usage*> sums;
    for (const auto& [key, entry] : before) {
        Usage*& sum = sums[key_at(entry, entry.detail)];
        if (sum == nullptr) {
            sum = &add_apart(entry);
        } else {
            // An entry that has only waits knows less of its task.
            sum->thread = entry.counts.zero() ? sum->thread : entry.thread;
            sum->add_sums(entry);
        }
    }
    exits_lost |= keep_latest(exited_threads, &ThreadTotals::thread, limits.exits);
    exits_lost |= keep_latest(exited_processes, &ProcessTotals::leader, limits.exits);
    return changed;
}

void Interval::limit_memory(std::string_view node) {
    constexpr std::size_t most = 16384;
    if (usage.size() > most || exited_threads.size() > most) {
        fold({.threads = {most / 8, 2},
              .processes = {most / 8, 16},
              .commands = {most / 4, 256},
              .cgroups = {4 * most, 256},
              .label_sets = usual_label_sets,
              .users = 4 * most,
              .exits = most / 2},
             nullptr, node);
    }
}

}  // namespace cpc
