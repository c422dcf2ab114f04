// The tree of accounts that a shares file declares.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "sharing/fairshare/claims.hpp"

namespace cpc::client {

constexpr Duration default_half_life = std::chrono::days(7);

/// A duration, or "none" for no decay. Throws Error.
std::optional<Duration> parse_half_life(std::string_view text);

class Shares {
public:
    /// `accounts` may be in any order; their children and depths are worked out here. Throws an Error that
    /// begins FILE:LINE at a loop of parents, or at an entry that two accounts have.
    Shares(std::string file, std::vector<Account> accounts, std::optional<Duration> half_life,
           InGroup in_group = {});

    /// Depth first, with siblings in the file's order, so a parent comes before its children. An account's
    /// index is its position in this list.
    const std::vector<Account>& accounts() const { return accounts_; }
    /// Empty where usage does not decay.
    std::optional<Duration> half_life() const { return half_life_; }
    /// "FILE:LINE", for Error::within.
    std::string place(std::size_t line) const { return file_ + ":" + std::to_string(line); }

    const std::vector<std::size_t>& top_level() const { return top_level_; }
    /// The account's shares, divided by the total shares of it and its siblings.
    double fraction(std::size_t account) const { return fractions_.at(account); }
    /// The account's fraction of the whole: the product of `fraction` over it and its ancestors.
    double entitled(std::size_t account) const;

    const Claims& claims() const { return claims_; }
    struct Verdict {
        /// That of the strongest entry that fits the work.
        std::optional<std::size_t> account;
        /// An entry that may have fitted before the work was folded, and would then have given it to another.
        /// The work then has no account.
        std::optional<std::size_t> undecided;
    };
    Verdict judge(const Claimable& work) const;

private:
    /// Fills `accounts_` and `top_level_`, and returns the first.
    const std::vector<Account>& arrange(std::vector<Account> accounts);

    std::string file_;
    std::optional<Duration> half_life_;
    std::vector<Account> accounts_;
    std::vector<std::size_t> top_level_;
    std::vector<double> fractions_;
    Claims claims_;
};

/// The uid of a user's name, if there is such a user.
using FindUser = std::function<std::optional<std::uint32_t>(const std::string& name)>;

/// Reads the text of a shares file. Without `find_user`, users' names stay names. Throws an Error that begins
/// FILE:LINE.
Shares parse_shares(std::string_view text, const std::string& file, const FindUser& find_user,
                    InGroup in_group = {});

}  // namespace cpc::client
