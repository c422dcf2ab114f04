// Which account some work goes to.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "sharing/fairshare/account.hpp"

namespace cpc::client {

/// Whether a user is in the Unix group of that name.
using InGroup = std::function<bool(const User& user, const std::string& group)>;

/// All that the entries of a shares file can ask about some work.
struct Claimable {
    User user;
    std::string cgroup;
    /// The value of a key, or of the field container_in. Empty where the work has none.
    std::function<std::optional<std::string>(const std::string& key)> value_of;
    /// The keys that a fold has taken from it.
    std::vector<std::string> lost;
};

/// `maybe`: the work has lost a key that the entry goes by.
enum class Fit { no, maybe, yes };

class Claims {
public:
    /// An item of one of an account's lists.
    struct Entry {
        std::size_t account;
        std::size_t line;
        std::string what;      ///< such as `the user "alice"`
        bool unknown = false;  ///< it names a user who does not exist
    };

    /// Throws an Error that begins `file`:LINE at an entry that two accounts have.
    Claims(const std::vector<Account>& accounts, const std::string& file, InGroup in_group);

    const std::vector<Entry>& entries() const { return entries_; }
    /// Calls `take` with the index of each entry that fits the work or may, the strongest first, until it
    /// returns false: `match` in the file's order; cgroups, the deepest first; the user; uid ranges, the
    /// narrowest first; groups in the file's order; and the cgroup "/".
    void for_each_fit(const Claimable& work, const std::function<bool(std::size_t, Fit)>& take) const;

    /// The keys that `match` needs.
    const std::set<std::string>& keys() const { return keys_; }
    /// The most levels that a cgroup of the file has.
    std::size_t depth() const { return depth_; }
    /// Whether some entry goes by a user's name or group, or by a number.
    bool names_users() const { return !named_uids_.empty() || !by_name_.empty() || !groups_.empty(); }
    bool names_uids() const { return !by_uid_.empty() || !ranges_.empty(); }

private:
    template <class Key>
    using Index = std::multimap<Key, std::size_t, std::less<>>;
    template <class Item>
    using Ordered = std::vector<std::pair<Item, std::size_t>>;

    const std::vector<std::size_t>& entries_of(const User& user) const;

    InGroup in_group_;
    std::vector<Entry> entries_;
    Ordered<std::vector<KeyPattern>> matches_;
    Index<std::string> by_cgroup_;
    Index<std::uint32_t> by_uid_;
    Index<std::uint32_t> named_uids_;
    Index<std::string> by_name_;
    Ordered<UidRange> ranges_;
    Ordered<std::string> groups_;
    std::set<std::string> keys_;
    std::size_t depth_ = 0;
    mutable std::map<std::tuple<std::optional<std::uint32_t>, std::string, bool>, std::vector<std::size_t>>
        by_user_;
};

}  // namespace cpc::client
