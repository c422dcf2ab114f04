// Each user's places are handed down the tree of their cgroups. At each level they are divided evenly among
// families of like names, so ten thousand pods take no place from a service beside them or from another
// subtree. The tree is never built, since one path may have 2,000 levels: a subtree is a run of the sorted
// paths.
#include "ledger/cgroup_folding.hpp"

#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <set>

#include "model/cgroup_path.hpp"
#include "model/workload_keys.hpp"

namespace cpc {
namespace {

struct UsedCgroup {
    Count cpu_ns = 0;
    std::vector<Usage*> entries;
};

/// Sorts a slash before any other byte, so that a cgroup is followed at once by all that is below it.
struct TreeOrder {
    bool operator()(std::string_view a, std::string_view b) const {
        const auto [in_a, in_b] = std::ranges::mismatch(a, b);
        return in_b != b.end() && (in_a == a.end() || *in_a == '/' || (*in_b != '/' && *in_a < *in_b));
    }
};

using UsedCgroups = std::map<std::string_view, UsedCgroup, TreeOrder>;

struct Subtree {
    std::string_view path;  ///< empty for the root
    UsedCgroups::iterator first, end;
    std::size_t demand = 0;  ///< the places that all its cgroups would take
    Count cpu_ns = 0;
    bool lasts = false;
    std::size_t places = 0;

    /// The fewest places with which it keeps its name.
    std::size_t least() const { return lasts ? 0 : path_weight(path.size()); }
};

struct Family {
    std::vector<Subtree> members;
    std::size_t demand = 0;
};

/// Takes an even share of `places` for one of `takers`: at least `least`, or else nothing.
std::size_t take_share(std::size_t& places, std::size_t takers, std::size_t least, std::size_t demand) {
    const std::size_t share = std::min(demand, std::max(least, (places + takers - 1) / takers));
    if (share > places) {
        return 0;
    }
    places -= share;
    return share;
}

/// The `most` busiest of the cgroups that last. Each comes with its ancestors, which are at least as busy.
std::set<std::string_view> busiest_lasting(const Subtree& root, std::size_t most, Lifetimes* lifetimes) {
    std::map<std::string_view, Count> cpu_ns;
    for (auto cgroup = root.first; lifetimes != nullptr && cgroup != root.end; ++cgroup) {
        const std::string_view path = cgroup->first;
        for (std::size_t end = 0; end < path.size();) {
            end = std::min(path.find('/', end + 1), path.size());
            if (!lifetimes->lasts(path.substr(0, end))) {
                break;
            }
            cpu_ns[path.substr(0, end)] += cgroup->second.cpu_ns;
        }
    }
    std::vector<std::pair<std::string_view, Count>> ranked(cpu_ns.begin(), cpu_ns.end());
    std::ranges::stable_sort(ranked, std::greater(), &decltype(ranked)::value_type::second);
    std::set<std::string_view> lasting;
    for (std::size_t rank = 0; rank < std::min(most, ranked.size()); ++rank) {
        lasting.insert(ranked[rank].first);
    }
    return lasting;
}

class TreeFolder {
public:
    TreeFolder(std::set<std::string_view> lasting, std::string_view node)
        : lasting_(std::move(lasting)), node_(node) {}

    void fold(const Subtree& root) {
        // The paths are views of the entries' own, so those are replaced only at the end.
        std::vector<std::pair<Subtree, CgroupPath>> folded;
        for (std::deque<Subtree> open = {root}; !open.empty(); open.pop_front()) {
            const Subtree& parent = open.front();
            CgroupPath other;
            for (const Subtree& child : divide(parent)) {
                if (child.lasts || child.places != 0) {
                    open.push_back(child);
                    continue;
                }
                other = other ? other : std::make_shared<const std::string>(folded_below(parent.path));
                folded.emplace_back(child, other);
            }
        }
        for (const auto& [subtree, other] : folded) {
            for (auto cgroup = subtree.first; cgroup != subtree.end; ++cgroup) {
                for (Usage* entry : cgroup->second.entries) {
                    ThreadInfo& thread = entry->thread;
                    const Place place = {*thread.cgroup, view_of(thread.labels),
                                         root_within(*thread.cgroup, node_)};
                    thread.labels = pack_labels(place.folded_below(parent_of(*other)));
                    thread.cgroup = other;
                }
            }
        }
    }

private:
    /// The children of `parent` with their places. None if it keeps all that is below it.
    std::vector<Subtree> divide(const Subtree& parent) {
        if (parent.demand <= parent.places) {
            return {};
        }
        std::vector<Family> families = families_below(parent);
        // The modest are served first, and what they leave goes to the rest.
        std::ranges::stable_sort(families, [](const Family& a, const Family& b) {
            return std::tie(a.demand, b.members[0].cpu_ns) < std::tie(b.demand, a.members[0].cpu_ns);
        });
        std::vector<Subtree> children;
        std::size_t places = parent.places;
        // The parent's own rows take a place too, or a chain with work at every level would be kept whole.
        if (families.empty() || families[0].members[0].demand != parent.demand) {
            places -= std::min(places, parent.least());
        }
        std::size_t families_left = families.size();
        for (Family& family : families) {
            std::size_t share = take_share(places, families_left--, family.members[0].least(), family.demand);
            std::size_t members_left = family.members.size();
            for (Subtree& child : family.members) {
                child.places = take_share(share, members_left--, child.least(), child.demand);
                children.push_back(child);
            }
            places += share;
        }
        return children;
    }

    /// Each family has its busiest member first.
    std::vector<Family> families_below(const Subtree& parent) {
        std::map<std::string, Family> by_name;
        for (auto cgroup = parent.first; cgroup != parent.end;) {
            const std::string_view path = cgroup->first;
            const std::string_view rest = path.substr(parent.path.size());
            if (rest.size() <= 1 || rest == folded_leaf) {
                ++cgroup;
                continue;
            }
            Subtree child = {.path = path.substr(0, path.find('/', parent.path.size() + 1)), .first = cgroup};
            for (; cgroup != parent.end && is_within(cgroup->first, child.path); ++cgroup) {
                child.demand += path_weight(cgroup->first.size());
                child.cpu_ns += cgroup->second.cpu_ns;
            }
            child.end = cgroup;
            child.lasts = lasting_.contains(child.path);
            Family& family = by_name[family_name(child.path.substr(parent.path.size()))];
            family.demand += child.demand;
            family.members.push_back(child);
        }
        std::vector<Family> families;
        for (auto& [name, family] : by_name) {
            std::ranges::stable_sort(family.members, std::greater(), &Subtree::cpu_ns);
            families.push_back(std::move(family));
        }
        return families;
    }

    std::set<std::string_view> lasting_;
    std::string_view node_;
};

}  // namespace

std::string family_name(std::string_view name) {
    std::string family(name);
    std::erase_if(family, [](unsigned char byte) { return std::isxdigit(byte) != 0; });
    return family;
}

void fold_cgroups(std::span<Usage* const> entries, const FoldLimits& limits, Lifetimes* lifetimes,
                  std::string_view node) {
    if (limits.cgroups.busiest == SIZE_MAX) {
        return;
    }
    std::map<Uid, UsedCgroups> by_user;
    for (Usage* entry : entries) {
        if (entry->detail >= Detail::cgroup) {
            UsedCgroup& cgroup = by_user[entry->thread.owner.uid][*entry->thread.cgroup];
            cgroup.cpu_ns += entry->counts[cpu_time_column];
            cgroup.entries.push_back(entry);
        }
    }
    std::vector<Subtree> crowded;
    for (auto& [uid, cgroups] : by_user) {
        Subtree root = {.first = cgroups.begin(), .end = cgroups.end(), .lasts = true};
        for (const auto& [path, cgroup] : cgroups) {
            root.demand += path_weight(path.size());
        }
        if (root.demand > limits.cgroups.per_user) {
            crowded.push_back(root);
        }
    }
    for (Subtree& root : crowded) {
        root.places = std::max(limits.cgroups.per_user, limits.cgroups.busiest / crowded.size());
        TreeFolder(busiest_lasting(root, limits.lasting_cgroups, lifetimes), node).fold(root);
    }
}

}  // namespace cpc
