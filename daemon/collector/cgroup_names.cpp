#include "collector/cgroup_names.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

std::uint64_t removals_logged(const HookCgroups& hook) {
    return __atomic_load_n(&hook.control().removals, __ATOMIC_ACQUIRE);
}

CgroupPath other_below(std::string_view ancestor) {
    return std::make_shared<const std::string>(folded_below(ancestor));
}

}  // namespace

CgroupNames::CgroupNames(HookCgroups& hook) : hook_(hook), next_removal_(removals_logged(hook)) {
    for (const std::uint64_t number : hook_.logged_removals()) {
        if (number < next_removal_) {
            read_removal(number);
        }
    }
}

CgroupNames::Node& CgroupNames::learn(const cpc_cgroup& entry) {
    ++learnt_;
    Node& node = nodes_[entry.id];
    node.parent = entry.parent;
    node.name.assign(entry.name, strnlen(entry.name, sizeof(entry.name)));
    node.threaded = entry.threaded != 0;
    return node;
}

void CgroupNames::read_log() {
    for (const std::uint64_t end = removals_logged(hook_); next_removal_ < end; ++next_removal_) {
        read_removal(next_removal_);
    }
}

void CgroupNames::read_removal(std::uint64_t number) {
    if (const auto entry = hook_.removal(number)) {
        learn(*entry).removed = true;
        log_.push_back({number, entry->id});
        mention(entry->id);
    }
}

CgroupNames::Node* CgroupNames::find(const cpc_cgroup_ref& cgroup) {
    if (!nodes_.contains(cgroup.id)) {
        // In this order, since a removal is logged before the cgroup is freed.
        if (const auto entry = hook_.find_cgroup(cgroup)) {
            learn(*entry);
        }
        read_log();
    }
    const auto known = nodes_.find(cgroup.id);
    return known != nodes_.end() ? &known->second : nullptr;
}

/// Learns the cgroup and all its ancestors. Null if a name is lost, which takes a full log.
CgroupNames::Node* CgroupNames::resolve(const cpc_cgroup_ref& cgroup) {
    std::vector<Node*> chain;
    std::size_t length = 0;
    for (cpc_cgroup_ref at = cgroup; at.id != 0 && length == 0; at = chain.back()->parent) {
        if (chain.emplace_back(find(at)) == nullptr) {
            return nullptr;
        }
        length = chain.back()->length;
    }
    for (auto node = chain.rbegin(); node != chain.rend(); ++node) {
        if ((*node)->length == 0) {
            (*node)->length = length == 0 ? 1 : (length == 1 ? 0 : length) + 1 + (*node)->name.size();
        }
        length = (*node)->length;
    }
    return chain.empty() ? nullptr : chain.front();
}

CgroupPath CgroupNames::path_of(Node& node) {
    CgroupPath path = node.path.lock();
    if (!path) {
        auto text = std::make_unique<std::string>(node.length, '/');
        for (const Node* at = &node; at->parent.id != 0; at = &nodes_.at(at->parent.id)) {
            at->name.copy(&(*text)[at->length - at->name.size()], at->name.size());
        }
        node.path = path = std::move(text);
    }
    return path;
}

CgroupNames::Named CgroupNames::name(Lineage lineage, std::size_t longest) {
    for (const cpc_cgroup_ref& cgroup : lineage) {
        Node* node = resolve(cgroup);
        if (node == nullptr) {
            continue;
        }
        if (&cgroup == lineage.data() && node->length <= longest) {
            return {path_of(*node), cgroup.id, node->threaded};
        }
        std::uint64_t id = cgroup.id;
        for (; node->length + folded_leaf.size() > longest_plain_path; node = &nodes_.at(id)) {
            id = node->parent.id;
        }
        return {other_below(*path_of(*node)), id};
    }
    return {other_below("/")};
}

void CgroupNames::mention(std::uint64_t id) {
    for (auto node = nodes_.find(id);
         node != nodes_.end() && node->second.removed && !std::exchange(node->second.to_tell, true);
         node = nodes_.find(node->second.parent.id)) {
        to_tell_.push_back(node->first);
    }
}

void CgroupNames::tell_removals(Snapshot& snapshot) {
    read_log();
    // Resolving one may read more of the log, so the list can grow meanwhile.
    for (std::size_t at = 0; at < to_tell_.size(); ++at) {  // NOLINT(modernize-loop-convert)
        const std::uint64_t id = to_tell_[at];
        if (Node* node = resolve({.id = id}); node != nullptr && node->length <= longest_plain_path) {
            snapshot.removed_cgroups.push_back({id, path_of(*node)});
        }
    }
    // Children first, as the kernel removes them.
    std::ranges::sort(snapshot.removed_cgroups, std::greater(),
                      [](const RemovedCgroup& removed) { return removed.path->size(); });
    for (const std::uint64_t id : std::exchange(to_tell_, {})) {
        nodes_.at(id).to_tell = false;
    }
    for (auto logged = log_.rbegin(); logged != log_.rend() && logged->told_epoch == UINT64_MAX; ++logged) {
        logged->told_epoch = snapshot.epoch;
    }
    const std::uint64_t unlogged = hook_.control().removals_unlogged;
    snapshot.removals_missed = std::exchange(unlogged_, unlogged) != unlogged;
}

void CgroupNames::keep(std::uint64_t id) {
    for (auto node = nodes_.find(id); node != nodes_.end() && !std::exchange(node->second.in_use, true);) {
        node = nodes_.find(node->second.parent.id);
    }
}

void CgroupNames::sweep(const std::vector<std::uint64_t>& in_use, std::uint64_t committed_epoch) {
    for (const std::uint64_t id : in_use) {
        keep(id);
    }
    // An old entry matters only after a crash, but a full log loses names for certain.
    const bool may_wait = log_.size() < CPC_REMOVAL_LOG / 4;
    for (const Logged& logged : log_) {
        if (may_wait && logged.told_epoch > committed_epoch) {
            keep(logged.id);
        }
    }
    std::erase_if(log_, [&](const Logged& logged) {
        const bool needed = nodes_.at(logged.id).in_use;
        if (!needed) {
            hook_.forget_removal(logged.number);
        }
        return !needed;
    });
    for (auto node = nodes_.begin(); node != nodes_.end();) {
        node = std::exchange(node->second.in_use, false) ? std::next(node) : nodes_.erase(node);
    }
    learnt_ = 0;
}

}  // namespace cpc
