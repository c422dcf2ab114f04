#include "sharing/fairshare/shares.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t max_account_levels = 32;

}  // namespace

std::string describe(const User& user) {
    return "the user " + (user.name.empty() ? std::to_string(user.uid.value_or(0)) : quote(user.name));
}

std::optional<Duration> parse_half_life(std::string_view text) {
    if (lower_case(text) == "none") {
        return std::nullopt;
    }
    const Duration half_life = parse_duration(text);
    if (half_life < std::chrono::seconds(1)) {
        throw Error("use the half-life " + quote(text), "it is shorter than a second", 0,
                    "\"none\" turns decay off.");
    }
    return half_life;
}

Shares::Shares(std::string file, std::vector<Account> accounts, std::optional<Duration> half_life)
    : file_(std::move(file)), half_life_(half_life) {
    arrange(std::move(accounts));

    fractions_.resize(accounts_.size());
    const auto divide = [&](const std::vector<std::size_t>& family) {
        double all = 0;
        for (const std::size_t member : family) {
            all += accounts_[member].shares;
        }
        for (const std::size_t member : family) {
            fractions_[member] = accounts_[member].shares / all;
        }
    };
    divide(top_level_);

    for (std::size_t index = 0; index < accounts_.size(); ++index) {
        divide(accounts_[index].children);
        for (const auto& [user, line] : accounts_[index].users) {
            if (user.uid) {
                claim(by_uid_, *user.uid, {index, line}, describe(user));
            } else {
                claim(by_name_, user.name, {index, line}, describe(user));
            }
        }
        for (const auto& [cgroup, line] : accounts_[index].cgroups) {
            claim(by_cgroup_, cgroup, {index, line}, "the cgroup " + quote(cgroup));
        }
    }
}

void Shares::arrange(std::vector<Account> accounts) {
    std::vector<std::vector<std::size_t>> children(accounts.size());
    std::vector<std::size_t> waiting;
    for (std::size_t index = accounts.size(); index-- > 0;) {
        const auto parent = accounts[index].parent;
        (parent ? children.at(*parent) : waiting).push_back(index);
    }
    std::vector<std::optional<std::size_t>> moved_to(accounts.size());
    while (!waiting.empty()) {
        const std::size_t old = waiting.back();
        waiting.pop_back();
        waiting.insert(waiting.end(), children[old].begin(), children[old].end());

        const std::size_t index = accounts_.size();
        moved_to[old] = index;
        Account& account = accounts_.emplace_back(std::move(accounts[old]));
        const auto parent = account.parent ? moved_to[*account.parent] : std::nullopt;
        account.parent = parent;
        account.children.clear();
        account.depth = parent ? accounts_[*parent].depth + 1 : 0;
        (parent ? accounts_[*parent].children : top_level_).push_back(index);
        if (account.depth >= max_account_levels) {
            throw Error("use the account " + quote(account.name),
                        "the tree may have only " + std::to_string(max_account_levels) + " levels")
                .within(place(account.line));
        }
    }

    // An account that was not reached is in a loop or below one. Follow its parents into the loop.
    std::size_t lost = std::find(moved_to.begin(), moved_to.end(), std::nullopt) - moved_to.begin();
    if (lost < accounts.size()) {
        for (std::size_t step = 0; step < accounts.size(); ++step) {
            lost = accounts[lost].parent.value_or(lost);
        }
        throw Error("use the account " + quote(accounts[lost].name), "its parents lead back to it")
            .within(place(accounts[lost].line));
    }
}

template <class Key>
void Shares::claim(Claims<Key>& claims, const Key& key, Listed<std::size_t> account,
                   const std::string& what) {
    Listed<std::size_t> other = claims.try_emplace(key, account).first->second;
    if (other.value == account.value) {
        return;
    }
    if (other.line > account.line) {
        std::swap(other, account);
    }
    throw Error("give " + what + " to " + quote(accounts_[account.value].name),
                "line " + std::to_string(other.line) + " gives it to " + quote(accounts_[other.value].name),
                0, "Work is charged to one account only.")
        .within(place(account.line));
}

double Shares::entitled(std::size_t account) const {
    double product = 1;
    for (std::optional<std::size_t> at = account; at; at = accounts_[*at].parent) {
        product *= fraction(*at);
    }
    return product;
}

std::optional<std::size_t> Shares::account_of(const User& user, std::string_view cgroup) const {
    const auto claimant = [](const auto& claims, const auto& key) {
        const auto found = claims.find(key);
        return found != claims.end() ? std::optional(found->second.value) : std::nullopt;
    };
    for (; cgroup.size() > 1 && cgroup.starts_with('/'); cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
        if (const auto account = claimant(by_cgroup_, cgroup)) {
            return account;
        }
    }
    if (const auto account = user.uid ? claimant(by_uid_, *user.uid) : std::nullopt) {
        return account;
    }
    if (const auto account = claimant(by_name_, user.name)) {
        return account;
    }
    return claimant(by_cgroup_, std::string_view("/"));
}

}  // namespace cpc::client
