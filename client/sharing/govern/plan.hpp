// Which of a shares file's cgroups can be governed. cpu.weight acts only among the children of one cgroup.
#pragma once

#include "sharing/fairshare/shares.hpp"

namespace cpc::client::govern {

constexpr std::size_t max_siblings = 1000;

/// A node of a family's tree: an account, or a cgroup as a leaf below its account.
struct Node {
    double shares = 1;
    std::vector<std::size_t> children;
};

struct Member {
    std::string cgroup;
    std::string account;
    std::size_t node = 0;
};

/// Sibling cgroups that the shares file names. Their weights are set together.
struct Family {
    std::vector<Member> members;
    /// The part of the account tree above the members. The root is first, and a parent before its children.
    std::vector<Node> tree;
};

struct Plan {
    std::vector<Family> families;
    /// What is not governed, and why. Each note begins FILE:LINE.
    std::vector<std::string> notes;
};

/// Throws Error at a family of more than `max_siblings`.
Plan plan_of(const Shares& shares);

/// "/a" for "/a/b", and empty for "/a".
std::string_view parent_of(std::string_view cgroup);

}  // namespace cpc::client::govern
