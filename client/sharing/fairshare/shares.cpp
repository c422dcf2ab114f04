#include "sharing/fairshare/shares.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t max_account_levels = 32;

}  // namespace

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

Shares::Shares(std::string file, std::vector<Account> accounts, std::optional<Duration> half_life,
               InGroup in_group)
    : file_(std::move(file)),
      half_life_(half_life),
      claims_(arrange(std::move(accounts)), file_, std::move(in_group)) {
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
    for (const Account& account : accounts_) {
        divide(account.children);
    }
}

const std::vector<Account>& Shares::arrange(std::vector<Account> accounts) {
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
    return accounts_;
}

double Shares::entitled(std::size_t account) const {
    double product = 1;
    for (std::optional<std::size_t> at = account; at; at = accounts_[*at].parent) {
        product *= fraction(*at);
    }
    return product;
}

Shares::Verdict Shares::judge(const Claimable& work) const {
    std::optional<std::size_t> account;
    std::vector<std::size_t> possible;
    claims_.for_each_fit(work, [&](std::size_t entry, Fit fit) {
        if (fit == Fit::maybe) {
            possible.push_back(entry);
        } else {
            account = claims_.entries()[entry].account;
        }
        return !account;
    });
    for (const std::size_t entry : possible) {
        if (claims_.entries()[entry].account != account) {
            return {.undecided = entry};
        }
    }
    return {account};
}

}  // namespace cpc::client
