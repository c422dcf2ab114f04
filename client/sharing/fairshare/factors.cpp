#include "sharing/fairshare/factors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cpc::client {
namespace {

using Factors = std::vector<std::optional<double>>;

Factors classic(const Shares& shares, const std::vector<double>& used) {
    std::vector<double> effective = used;
    Factors factors;
    for (std::size_t account = 0; account < shares.accounts().size(); ++account) {
        if (const auto parent = shares.accounts()[account].parent) {
            effective[account] += (effective[*parent] - used[account]) * shares.fraction(account);
        }
        factors.emplace_back(std::exp2(-effective[account] / shares.entitled(account)));
    }
    return factors;
}

class FairTree {
public:
    FairTree(const Shares& shares, const std::vector<double>& used)
        : shares_(shares), levels_(shares.accounts().size()), factors_(shares.accounts().size()) {
        set_levels(shares.top_level(), used);
        for (const Account& account : shares.accounts()) {
            set_levels(account.children, used);
            leaves_ += account.children.empty() ? 1 : 0;
        }
        next_rank_ = leaves_;
        rank(shares.top_level(), leaves_);
    }

    const Factors& factors() const { return factors_; }

private:
    /// Slurm's Level FS: S / U, each as a fraction of the siblings' sum.
    void set_levels(const std::vector<std::size_t>& siblings, const std::vector<double>& used) {
        double all = 0;
        for (const std::size_t account : siblings) {
            all += used[account];
        }
        for (const std::size_t account : siblings) {
            levels_[account] = used[account] > 0 ? shares_.fraction(account) / (used[account] / all)
                                                 : std::numeric_limits<double>::infinity();
        }
    }

    /// The best of `accounts` get `first_rank`, which they may share with a leaf that tied with their parent.
    void rank(std::vector<std::size_t> accounts, std::size_t first_rank) {
        // Equal usage can differ in its last bits, by the order in which it was summed.
        constexpr double tie = 1 - 1e-10;
        std::ranges::sort(accounts, [&](std::size_t a, std::size_t b) { return levels_[a] > levels_[b]; });
        for (auto account = accounts.begin(); account != accounts.end();) {
            const std::size_t shared_rank = account == accounts.begin() ? first_rank : next_rank_;
            const double lowest = levels_[*account] * tie;
            std::vector<std::size_t> merged;
            for (; account != accounts.end() && levels_[*account] >= lowest; ++account) {
                const std::vector<std::size_t>& children = shares_.accounts()[*account].children;
                merged.insert(merged.end(), children.begin(), children.end());
                if (children.empty()) {
                    factors_[*account] = static_cast<double>(shared_rank) / static_cast<double>(leaves_);
                    --next_rank_;
                }
            }
            rank(std::move(merged), shared_rank);
        }
    }

    const Shares& shares_;
    std::vector<double> levels_;
    Factors factors_;
    std::size_t leaves_ = 0;
    std::size_t next_rank_ = 0;
};

}  // namespace

Factors factors_of(const Shares& shares, const std::vector<double>& used, Algorithm algorithm) {
    return algorithm == Algorithm::classic ? classic(shares, used) : FairTree(shares, used).factors();
}

Factors equal_factors(std::size_t parties, const std::vector<double>& used, Algorithm algorithm) {
    if (algorithm == Algorithm::fair_tree) {
        return factors_of({"", std::vector<Account>(parties), std::nullopt}, used, algorithm);
    }
    Factors factors;
    for (const double fraction : used) {
        factors.emplace_back(std::exp2(-fraction * static_cast<double>(parties)));
    }
    return factors;
}

}  // namespace cpc::client
