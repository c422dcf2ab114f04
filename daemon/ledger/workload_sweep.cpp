// Decides which live totals are folded: those past their grace time, and those past a cap.
#include <algorithm>

#include "ledger/cgroup_folding.hpp"
#include "ledger/fair_level.hpp"
#include "ledger/label_folding.hpp"
#include "ledger/workloads.hpp"
#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

template <class Item>
struct Claim {
    Item item;
    Uid user;
    std::size_t weight;
    Duration used;
};

/// The oldest items of the users who have more than their fair part of `room`.
template <class Item>
std::vector<Item> past_fair_part(std::vector<Claim<Item>> claims, std::size_t room) {
    std::map<Uid, std::size_t> demands;
    for (const Claim<Item>& claim : claims) {
        demands[claim.user] += claim.weight;
    }
    const std::size_t level = fair_level_of(demands, room);
    std::vector<Item> losers;
    if (level != SIZE_MAX) {
        std::ranges::stable_sort(claims, {}, &Claim<Item>::used);
        for (Claim<Item>& claim : claims) {
            if (std::size_t& demand = demands[claim.user]; demand > level) {
                demand -= claim.weight;
                losers.push_back(std::move(claim.item));
            }
        }
    }
    return losers;
}

/// A cgroup counts against the user who has used it most.
Claim<Workloads::Cgroup*> claim_of(Workloads::Cgroup& cgroup) {
    Claim<Workloads::Cgroup*> claim = {
        &cgroup, {}, path_weight(cgroup.path->size()) + cgroup.totals.size(), {}};
    Count most = 0;
    for (const auto& [key, total] : cgroup.totals) {
        claim.used = std::max(claim.used, total.used);
        if (total.counts[cpu_time_column] >= most) {
            most = total.counts[cpu_time_column];
            claim.user = key.owner.uid;
        }
    }
    return claim;
}

/// The length of the path of the ancestor into which a cgroup folds if that is all that is known.
std::size_t nearest_watched(std::string_view path) {
    return parent_of(is_folded(path) ? parent_of(path)
                                     : path.substr(0, longest_plain_path - folded_leaf.size()))
        .size();
}

}  // namespace

class Workloads::Sweep {
public:
    Sweep(Workloads& all, const InUse& in_use) : all_(all), in_use_(in_use) {}

    void fold_cgroups() {
        std::vector<Claim<Cgroup*>> removed;
        std::vector<Claim<Cgroup*>> live;
        std::vector<Cgroup*> expired;
        for (auto& [path, cgroup] : all_.cgroups_) {
            Claim<Cgroup*> claim = claim_of(cgroup);
            const bool has_threads = in_use_.cgroups.contains(cgroup.path.get());
            if (cgroup.unwatched && !cgroup.removal && !has_threads && path != folded_leaf && path != "/") {
                all_.mark_removed(cgroup, path.size() > longest_plain_path ? nearest_watched(path) : 1);
            }
            if (!cgroup.removal) {
                claim.used = has_threads ? all_.now_ : claim.used;
                live.push_back(claim);
            } else if (claim.used = cgroup.removal->uptime; past_grace(claim.used)) {
                expired.push_back(&cgroup);
            } else {
                removed.push_back(claim);
            }
        }
        fold(expired);
        fold(past_fair_part(std::move(removed), most_removed));
        fold(past_fair_part(std::move(live), most_live));
    }

    /// A command goes from all of its owner's cgroups at once, so that no sum by command ever falls.
    void fold_commands() {
        std::map<Key, Claim<Key>> commands;
        for_each_total([&](const Key& key, const Total& total) {
            if (key.command) {
                const Key command = {key.owner, key.command};
                Claim<Key>& claim =
                    commands.try_emplace(command, Claim<Key>{command, key.owner.uid, 0, {}}).first->second;
                ++claim.weight;
                claim.used = std::max(claim.used, total.used);
            }
        });
        std::set<Key> doomed;
        std::vector<Claim<Key>> claims;
        for (auto& [key, claim] : commands) {
            claim.used = in_use_.commands.contains(key) ? all_.now_ : claim.used;
            if (past_grace(claim.used)) {
                doomed.insert(key);
            } else {
                claims.push_back(std::move(claim));
            }
        }
        for (Key& key : past_fair_part(std::move(claims), most_commands + 2 * in_use_.processes)) {
            doomed.insert(std::move(key));
        }
        rekey(
            doomed,
            [](const Key& key) {
                return Key{key.owner, key.command};
            },
            [](const Key& key) {
                return Key{key.owner, std::nullopt, key.labels};
            });
    }

    /// Users never die, so those with the smallest totals go.
    void fold_users() {
        std::map<Uid, Count> cpu_ns;
        for_each_total([&](const Key& key, const Total& total) {
            cpu_ns[key.owner.uid] += total.counts[cpu_time_column];
        });
        cpu_ns.erase(folded_users.uid);
        if (cpu_ns.size() <= most_users) {
            return;
        }
        for (const Key& key : in_use_.commands) {
            cpu_ns.erase(key.owner.uid);
        }
        std::set<std::pair<Count, Uid>> by_size;
        for (const auto& [uid, sum] : cpu_ns) {
            by_size.emplace(sum, uid);
        }
        std::set<Uid> doomed;
        for (auto user = by_size.begin(); by_size.size() - doomed.size() > most_users; ++user) {
            doomed.insert(user->second);
        }
        rekey(
            doomed, [](const Key& key) { return key.owner.uid; },
            [](const Key& key) {
                return Key{folded_users, std::nullopt, key.labels};
            });
    }

    /// A cgroup "(other)" never goes, and gathers the labels of all that is folded into it.
    void fold_labels() {
        for (auto& [path, cgroup] : all_.cgroups_) {
            std::map<Uid, std::pair<std::vector<Key>, std::vector<LabelledWork>>> by_user;
            for (const auto& [key, total] : cgroup.totals) {
                if (key.labels && cgroup.totals.size() > 1) {
                    by_user[key.owner.uid].first.push_back(key);
                    by_user[key.owner.uid].second.push_back({key.labels, total.counts[cpu_time_column]});
                }
            }
            for (auto& [uid, totals] : by_user) {
                auto& [keys, work] = totals;
                limit_label_sets(work, most_label_sets);
                for (std::size_t index = 0; index < keys.size(); ++index) {
                    if (const Key& key = keys[index]; work[index].labels != key.labels) {
                        all_.move_total(cgroup, key, cgroup,
                                        {key.owner, key.command, all_.paths_.intern(work[index].labels)});
                    }
                }
            }
        }
    }

private:
    bool past_grace(Duration used) const { return all_.now_ - used >= grace; }

    void fold(const std::vector<Cgroup*>& cgroups) {
        for (Cgroup* cgroup : cgroups) {
            all_.fold(*cgroup, cgroup->removal ? cgroup->removal->heir : nearest_watched(*cgroup->path));
        }
    }

    template <class Visit>
    void for_each_total(Visit visit) const {
        for (const auto& [path, cgroup] : all_.cgroups_) {
            for (const auto& [key, total] : cgroup.totals) {
                visit(key, total);
            }
        }
    }

    /// Within each cgroup, moves the totals whose `part_of` the key is `doomed` to their `new_key`.
    template <class Part, class PartOf, class NewKey>
    void rekey(const std::set<Part>& doomed, PartOf part_of, NewKey new_key) {
        for (auto entry = all_.cgroups_.begin(); !doomed.empty() && entry != all_.cgroups_.end(); ++entry) {
            Cgroup& cgroup = entry->second;
            for (auto total = cgroup.totals.begin(); total != cgroup.totals.end();) {
                if (const Key& key = (total++)->first; doomed.contains(part_of(key))) {
                    all_.move_total(cgroup, key, cgroup, new_key(key));
                }
            }
        }
    }

    Workloads& all_;
    const InUse& in_use_;
};

void Workloads::sweep(const InUse& in_use) {
    Sweep sweep(*this, in_use);
    sweep.fold_users();
    sweep.fold_commands();
    sweep.fold_cgroups();
    sweep.fold_labels();
    last_sweep_ = now_;
    churn_ = 0;
}

}  // namespace cpc
