// An account as a shares file declares it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cpc::client {

/// A uid identifies a user on one host, and a name across hosts. Either may be missing.
struct User {
    std::optional<std::uint32_t> uid;
    std::string name;
    /// Of work: its uid is a container's, so the host's name and groups for that number do not apply.
    bool in_container = false;
    /// Of an account's user: this host has none of that name.
    bool unknown = false;
};

struct UidRange {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
};

/// KEY=PATTERN
struct KeyPattern {
    std::string key;
    std::string pattern;
};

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
    std::vector<Listed<UidRange>> uid_ranges;
    std::vector<Listed<std::string>> groups;
    /// Paths from the root of the hierarchy, without a slash at the end.
    std::vector<Listed<std::string>> cgroups;
    /// Work fits an item if it matches all of the item's patterns.
    std::vector<Listed<std::vector<KeyPattern>>> matches;
    std::size_t line = 0;
};

}  // namespace cpc::client
