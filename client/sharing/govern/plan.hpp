// Which of a shares file's cgroups can be governed. cpu.weight acts only among the children of one cgroup.
#pragma once

#include "sharing/fairshare/shares.hpp"

namespace cpc::client::govern {

constexpr std::size_t most_siblings = 1000;

/// An account, or a cgroup below its account.
struct Node {
    double shares = 1;
    std::vector<std::size_t> children;
};

struct Member {
    std::string cgroup;
    std::string account;
    std::size_t node = 0;
};

/// The named cgroups that have one parent.
struct Family {
    std::vector<Member> members;
    /// The part of the account tree that leads to them. The root is first, and a parent before its children.
    std::vector<Node> tree;
};

struct Plan {
    std::vector<Family> families;
    /// What is left alone, and why. Each begins FILE:LINE.
    std::vector<std::string> notes;
};

/// Throws Error at a family of more than `most_siblings`.
Plan plan_of(const Shares& shares);

/// "/a" for "/a/b", and empty for "/a".
std::string_view parent_of(std::string_view cgroup);

}  // namespace cpc::client::govern
