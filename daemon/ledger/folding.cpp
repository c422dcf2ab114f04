// Shrinks an Interval by merging its least busy rows into coarser ones: thread into process, then command,
// then cgroup, then user. Every sum at the coarser level stays exact.
#include <algorithm>
#include <string_view>

#include "ledger/interval.hpp"

namespace cpc {
namespace {

using Key = std::tuple<ThreadKey, ProcessKey, Owner, Detail, std::string_view, std::string_view>;

Key key_at(const Usage& usage, Detail detail) {
    return {detail >= Detail::thread ? usage.thread.key : ThreadKey{},
            detail >= Detail::process ? usage.thread.process : ProcessKey{},
            usage.thread.owner,
            detail,
            detail >= Detail::command ? usage.command : std::string_view(),
            detail >= Detail::cgroup ? *usage.thread.cgroup : std::string_view()};
}

/// Of the groups at level `detail`, moves all but the `limit` with the most CPU time one level coarser.
void keep_busiest(std::map<Interval::UsageKey, Usage>& entries, Detail detail, std::size_t limit) {
    if (entries.size() <= limit) {
        return;
    }
    struct Group {
        Count cpu_ns = 0;
        std::vector<Usage*> members;
    };
    std::map<Key, Group> groups;
    for (auto& [key, usage] : entries) {
        if (usage.detail >= detail) {
            Group& group = groups[key_at(usage, detail)];
            group.cpu_ns += usage.counts[cpu_time_column];
            group.members.push_back(&usage);
        }
    }
    std::vector<const Group*> ranked;
    ranked.reserve(groups.size());
    for (const auto& [key, group] : groups) {
        ranked.push_back(&group);
    }
    std::ranges::stable_sort(ranked, [](const Group* a, const Group* b) { return a->cpu_ns > b->cpu_ns; });
    for (std::size_t rank = limit; rank < ranked.size(); ++rank) {
        for (Usage* usage : ranked[rank]->members) {
            usage->detail = static_cast<Detail>(raw(detail) - 1);
        }
    }
}

template <class Exit>
bool keep_latest(std::vector<Exit>& exits, std::size_t limit) {
    if (exits.size() <= limit) {
        return false;
    }
    exits.erase(exits.begin(), exits.end() - static_cast<std::ptrdiff_t>(limit));
    exits.shrink_to_fit();
    return true;
}

}  // namespace

void Interval::fold(const FoldLimits& limits) {
    keep_busiest(usage, Detail::cgroup, limits.cgroups);
    keep_busiest(usage, Detail::command, limits.commands);
    keep_busiest(usage, Detail::process, limits.processes);
    keep_busiest(usage, Detail::thread, limits.threads);

    std::map<UsageKey, Usage> before;
    before.swap(usage);
    std::map<Key, Usage*> sums;
    for (const auto& [key, entry] : before) {
        Usage*& sum = sums[key_at(entry, entry.detail)];
        if (sum == nullptr) {
            sum = &add_apart(entry);
        } else {
            sum->thread = entry.thread;
            sum->counts += entry.counts;
        }
    }
    exits_lost |= keep_latest(exited_threads, limits.exits);
    exits_lost |= keep_latest(exited_processes, limits.exits);
}

void Interval::limit_memory() {
    constexpr std::size_t most = 16384;
    if (usage.size() > most || exited_threads.size() > most) {
        fold({.threads = most / 8,
              .processes = most / 8,
              .commands = most / 4,
              .cgroups = 4 * most,
              .exits = most / 2});
    }
}

}  // namespace cpc
