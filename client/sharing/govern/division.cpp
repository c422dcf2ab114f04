#include "sharing/govern/division.hpp"

#include <algorithm>

namespace cpc::client::govern {

std::vector<double> divide(const Family& family, const std::vector<double>& demands, double total) {
    const std::vector<Node>& tree = family.tree;
    // Each node's demand on the way up, and its portion on the way down.
    std::vector<double> amounts(tree.size());
    for (std::size_t member = 0; member < demands.size(); ++member) {
        amounts[family.members[member].node] = demands[member];
    }
    for (std::size_t node = tree.size(); node-- > 0;) {
        for (const std::size_t child : tree[node].children) {
            amounts[node] += amounts[child];
        }
    }

    amounts.front() = total;
    std::vector<std::pair<double, std::size_t>> modest_first;
    for (std::size_t node = 0; node < tree.size(); ++node) {
        double shares = 0;
        modest_first.clear();
        for (const std::size_t child : tree[node].children) {
            if (amounts[child] > 0) {
                shares += tree[child].shares;
                modest_first.emplace_back(amounts[child] / tree[child].shares, child);
            }
        }
        std::ranges::sort(modest_first);
        double left = amounts[node];
        for (const auto& [ratio, child] : modest_first) {
            amounts[child] = std::min(amounts[child], left * std::min(1.0, tree[child].shares / shares));
            left -= amounts[child];
            shares -= tree[child].shares;
        }
    }

    std::vector<double> portions;
    for (const Member& member : family.members) {
        portions.push_back(amounts[member.node]);
    }
    return portions;
}

}  // namespace cpc::client::govern
