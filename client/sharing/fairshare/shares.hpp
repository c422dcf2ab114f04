// The tree of accounts that a shares file declares, and the rule that assigns usage to an account.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace cpc::client {

/// A uid identifies a user on one host, and a name across hosts. Either may be missing.
struct User {
    std::optional<std::uint32_t> uid;
    std::string name;
};

/// For a message: `the user "alice"` or `the user 4201`.
std::string describe(const User& user);

/// An item of an account's list, with its line in the file.
template <class T>
struct Listed {
    T value;
    std::size_t line = 0;
};

struct Account {
    std::string name;
    std::uint32_t shares = 1;  ///< at least 1
    std::optional<std::size_t> parent;
    std::vector<std::size_t> children;
    std::size_t depth = 0;  ///< 0 at the top
    std::vector<Listed<User>> users;
    /// Paths from the root of the hierarchy, without a slash at the end.
    std::vector<Listed<std::string>> cgroups;
    std::size_t line = 0;
};

constexpr Duration default_half_life = std::chrono::days(7);

/// A duration, or "none" for no decay. Throws Error.
std::optional<Duration> parse_half_life(std::string_view text);

class Shares {
public:
    /// `accounts` may be in any order; their children and depths are worked out here. Throws an Error that
    /// begins FILE:LINE at a loop of parents, or at a user or cgroup that two accounts claim.
    Shares(std::string file, std::vector<Account> accounts, std::optional<Duration> half_life);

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

    /// The account that names the deepest cgroup at or above `cgroup`, else the one that names the user, else
    /// the one that names "/".
    std::optional<std::size_t> account_of(const User& user, std::string_view cgroup) const;
    bool names_uids() const { return !by_uid_.empty(); }

private:
    template <class Key>
    using Claims = std::map<Key, Listed<std::size_t>, std::less<>>;

    void arrange(std::vector<Account> accounts);
    template <class Key>
    void claim(Claims<Key>& claims, const Key& key, Listed<std::size_t> account, const std::string& what);

    std::string file_;
    std::optional<Duration> half_life_;
    std::vector<Account> accounts_;
    std::vector<std::size_t> top_level_;
    std::vector<double> fractions_;
    Claims<std::uint32_t> by_uid_;
    Claims<std::string> by_name_;
    Claims<std::string> by_cgroup_;
};

/// The uid of a user's name, if there is such a user.
using FindUser = std::function<std::optional<std::uint32_t>(const std::string& name)>;

/// Reads the text of a shares file. Without `find_user`, users' names stay names. Throws an Error that begins
/// FILE:LINE.
Shares parse_shares(std::string_view text, const std::string& file, const FindUser& find_user);

}  // namespace cpc::client
