#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/toml_file.hpp"
#include "base/words.hpp"
#include "model/filter.hpp"
#include "sharing/fairshare/shares.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t max_accounts = 10'000;
constexpr std::size_t max_matches = 20'000;
constexpr std::size_t longest_match = 1024;
constexpr std::int64_t max_shares = 1'000'000'000;
/// (uid_t)-1 is no user.
constexpr std::int64_t highest_uid = std::numeric_limits<std::uint32_t>::max() - 1;

class SharesReader {
public:
    SharesReader(const std::string& file, const FindUser& find_user) : file_(file), find_user_(find_user) {}

    Shares read(std::string_view text, InGroup in_group) {
        const toml::table root = parse_toml(text, file_);
        check_keys(root, {"half-life", "account"}, "A shares file has half-life and [[account]] tables.");

        const toml::node* declared = root.get("account");
        if (declared == nullptr) {
            throw Error("use the shares file", "it has no [[account]]").within(file_ + ":1");
        }
        if (!declared->is_array_of_tables()) {
            fail(*declared, {"use \"account\"", "it is not a list of tables", 0,
                             "Begin each account with [[account]], in double brackets."});
        }
        const toml::array& tables = *declared->as_array();
        for (const toml::node& table : tables) {
            add_account(*table.as_table());
        }
        for (std::size_t index = 0; index < tables.size(); ++index) {
            if (const toml::node* parent = tables[index].as_table()->get("parent")) {
                accounts_[index].parent = parent_of(*parent);
            }
        }
        const toml::node* half_life = root.get("half-life");
        return {file_, std::move(accounts_),
                half_life != nullptr ? half_life_of(*half_life) : default_half_life, std::move(in_group)};
    }

private:
    template <class Thing>
    [[noreturn]] void fail(const Thing& at, const Error& error) const {
        throw error.within(fmt::format("{}:{}", file_, at.source().begin.line));
    }

    void check_keys(const toml::table& table, const std::vector<std::string>& keys,
                    const char* remedy) const {
        for (const auto& [key, value] : table) {
            if (std::ranges::find(keys, key.str()) == keys.end()) {
                fail(key, {"use the key " + quote(key.str()), "there is no such key here", 0,
                           remedy + suggest(key.str(), keys)});
            }
        }
    }

    const std::string& text_of(const toml::node& value, const std::string& what) const {
        const auto* text = value.as_string();
        if (text == nullptr || text->get().empty() || text->get().find('\0') != std::string::npos) {
            fail(value, {"use the " + what, "it must be text in quotes, neither empty nor with a NUL"});
        }
        return text->get();
    }

    const toml::node& required(const toml::table& account, const std::string& key) const {
        const toml::node* value = account.get(key);
        if (value == nullptr) {
            fail(account, {"use the account", "it has no " + quote(key)});
        }
        return *value;
    }

    /// The items of a list. A single value counts as a list of one.
    static std::vector<const toml::node*> items_of(const toml::node* value) {
        std::vector<const toml::node*> items;
        if (value != nullptr && value->is_array()) {
            for (const toml::node& item : *value->as_array()) {
                items.push_back(&item);
            }
        } else if (value != nullptr) {
            items.push_back(value);
        }
        return items;
    }

    std::optional<Duration> half_life_of(const toml::node& value) const {
        const std::string& text = text_of(value, "half-life");
        try {
            return parse_half_life(text);
        } catch (const Error& error) {
            fail(value, error);
        }
    }

    std::size_t parent_of(const toml::node& value) const {
        const std::string& name = text_of(value, "parent");
        const auto found = by_name_.find(name);
        if (found == by_name_.end()) {
            std::vector<std::string> names(accounts_.size());
            std::ranges::transform(accounts_, names.begin(),
                                   [](const Account& account) { return account.name; });
            fail(value, {"use the parent " + quote(name), "no account has that name", 0,
                         "A parent needs an [[account]] of its own." + suggest(name, names)});
        }
        return found->second;
    }

    User user_of(const toml::node& value) const {
        std::optional<Count> number;
        if (const auto* integer = value.as_integer()) {
            number = static_cast<Count>(integer->get());
        } else if (value.is_string()) {
            number = parse_count(text_of(value, "user"));
        } else {
            fail(value, {"use the user", "it must be a name in quotes, or a uid"});
        }
        if (number) {
            if (*number > highest_uid) {
                fail(value, {"use the uid", "it is not from 0 to " + std::to_string(highest_uid)});
            }
            return {static_cast<std::uint32_t>(*number)};
        }
        const std::string& name = text_of(value, "user");
        const auto uid = find_user_ ? find_user_(name) : std::nullopt;
        return {.uid = uid, .name = name, .unknown = find_user_ && !uid};
    }

    /// Empty unless the value is like "1000-1999".
    std::optional<UidRange> range_of(const toml::node& value) const {
        const std::vector<std::string> ends = split(value.value_or(std::string_view()), '-');
        const auto first = ends.size() == 2 ? parse_count(ends[0]) : std::nullopt;
        const auto last = ends.size() == 2 ? parse_count(ends[1]) : std::nullopt;
        if (!first || !last) {
            return std::nullopt;
        }
        if (*first > *last || *last > highest_uid) {
            fail(value, {"use the range of uids",
                         "it must begin with the lower one, and end by " + std::to_string(highest_uid)});
        }
        return UidRange{static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last)};
    }

    KeyPattern pattern_of(const toml::node& value) const {
        const std::string& text = text_of(value, "match");
        const std::size_t sign = text.find('=');
        const std::string typed(trimmed(text.substr(0, sign)));
        const std::string pattern(sign != std::string::npos ? trimmed(text.substr(sign + 1)) : "");
        if (pattern.empty() || text.size() > longest_match || typed.ends_with('!') ||
            pattern.starts_with('=') || pattern.starts_with('~')) {
            fail(value, {"use the match " + quote(text.substr(0, longest_match)),
                         fmt::format("it is not KEY=PATTERN, in at most {} bytes", longest_match), 0,
                         "An example is \"namespace=shop-*\"."});
        }
        try {
            const std::size_t fixed = std::min(typed.find(':'), typed.size());
            const SharedDimension key =
                dimension_named(lower_case(typed.substr(0, fixed)) + typed.substr(fixed));
            if (key->key.detail != Detail::cgroup && key->key.detail != Detail::command) {
                throw Error(
                    "match by " + key->name(), "an account cannot go by that key", 0,
                    "Use a label, a key that comes from the cgroup, or the command. Users go in `users`.");
            }
            const bool lacks_root = key->key.type == FieldType::path && pattern.find_first_of("/*") != 0;
            return {key->name(), key->key.type == FieldType::task_name ? kept_name_pattern(pattern)
                                 : lacks_root                          ? '/' + pattern
                                                                       : pattern};
        } catch (const Error& error) {
            fail(value, error);
        }
    }

    /// One pattern, or a list of them that must all match.
    std::vector<KeyPattern> match_of(const toml::node& value) const {
        std::vector<KeyPattern> patterns;
        for (const toml::node* item : items_of(&value)) {
            patterns.push_back(pattern_of(*item));
        }
        if (patterns.empty()) {
            fail(value, {"use the match", "the list is empty"});
        }
        return patterns;
    }

    /// Refuses a path that could never match, since its usage would silently go to another account.
    std::string cgroup_of(const toml::node& value) const {
        std::string path = text_of(value, "cgroup");
        const auto refuse = [&](const char* cause) {
            fail(value, {"use the cgroup " + quote(path), cause, 0,
                         "Write it as /proc/PID/cgroup does: \"/system.slice/nginx.service\". It covers all "
                         "that is below it."});
        };
        if (path.size() > 1 && path.ends_with('/')) {
            path.pop_back();
        }
        const std::string closed = path + "/";
        if (!path.starts_with('/')) {
            refuse("it does not begin with a slash");
        } else if (closed.starts_with("/sys/fs/cgroup/")) {
            refuse("it begins with the mount point");
        } else if (path.find('*') != std::string::npos) {
            refuse("there are no wildcards here, as there are in `match`");
        }
        for (const char* part : {"//", "/./", "/../"}) {
            if (path != "/" && closed.find(part) != std::string::npos) {
                refuse("a part of it is empty, \".\" or \"..\"");
            }
        }
        return path;
    }

    void add_account(const toml::table& table) {
        if (accounts_.size() == max_accounts) {
            fail(table, {"add the account", "a file may have only " + std::to_string(max_accounts)});
        }
        check_keys(table, {"name", "shares", "parent", "users", "groups", "cgroups", "match"},
                   "An account has name, shares, parent, users, groups, cgroups and match; half-life goes "
                   "above the first one.");
        const toml::node& name = required(table, "name");
        Account account = {.name = text_of(name, "name"), .line = table.source().begin.line};
        if (account.name.starts_with('(')) {
            fail(name, {"use the name " + quote(account.name),
                        "names that begin with a parenthesis are kept for a report's own rows"});
        }
        if (const auto [first, fresh] = by_name_.try_emplace(account.name, accounts_.size()); !fresh) {
            fail(name, {"use the name " + quote(account.name),
                        fmt::format("the account on line {} has it", accounts_[first->second].line)});
        }

        const toml::node& shares = required(table, "shares");
        const std::int64_t number = shares.is_integer() ? shares.as_integer()->get() : 0;
        if (number < 1 || number > max_shares) {
            fail(shares,
                 {"use the shares of " + quote(account.name),
                  fmt::format("they must be a whole number from 1 to {}, without quotes", max_shares)});
        }
        account.shares = static_cast<std::uint32_t>(number);

        for (const toml::node* user : items_of(table.get("users"))) {
            if (const auto range = range_of(*user)) {
                account.uid_ranges.push_back({*range, user->source().begin.line});
            } else {
                account.users.push_back({user_of(*user), user->source().begin.line});
            }
        }
        for (const toml::node* group : items_of(table.get("groups"))) {
            account.groups.push_back({text_of(*group, "group"), group->source().begin.line});
        }
        for (const toml::node* match : items_of(table.get("match"))) {
            account.matches.push_back({match_of(*match), match->source().begin.line});
            if (++matches_ > max_matches) {
                fail(*match, {"add the match", "a file may have only " + std::to_string(max_matches)});
            }
        }
        for (const toml::node* cgroup : items_of(table.get("cgroups"))) {
            account.cgroups.push_back({cgroup_of(*cgroup), cgroup->source().begin.line});
        }
        accounts_.push_back(std::move(account));
    }

    const std::string& file_;
    const FindUser& find_user_;
    std::vector<Account> accounts_;
    std::map<std::string, std::size_t> by_name_;
    std::size_t matches_ = 0;
};

}  // namespace

Shares parse_shares(std::string_view text, const std::string& file, const FindUser& find_user,
                    InGroup in_group) {
    return SharesReader(file, find_user).read(text, std::move(in_group));
}

}  // namespace cpc::client
