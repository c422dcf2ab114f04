#include "sharing/fairshare/claims.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"
#include "model/workload_keys.hpp"

namespace cpc::client {
namespace {

std::string match_text(const std::vector<KeyPattern>& patterns) {
    std::vector<std::string> texts;
    for (const auto& [key, pattern] : patterns) {
        texts.push_back(quote(fmt::format("{}={}", key, pattern)));
    }
    std::ranges::sort(texts);
    return fmt::format("the match {}", fmt::join(texts, " and "));
}

Fit fit_of(const KeyPattern& wanted, const Claimable& work) {
    const auto value = work.value_of(wanted.key);
    if (value && wildcard_match(wanted.pattern, *value)) {
        return Fit::yes;
    }
    const bool lost = std::ranges::count(work.lost, wanted.key) != 0;
    if (wanted.key != "unit") {
        return lost ? Fit::maybe : Fit::no;
    }
    // As with `cgroups`, one that is named in full is taken to last.
    return has_wildcard(wanted.pattern) && (lost || may_hide_unit(value.value_or(""), wanted.pattern))
               ? Fit::maybe
               : Fit::no;
}

Fit fit_of(const std::vector<KeyPattern>& patterns, const Claimable& work) {
    const auto has = [&](std::string_view key) {
        return std::ranges::count(patterns, key, &KeyPattern::key) != 0;
    };
    // A nested container has whatever id its unit chose, which may be that of another's container.
    Fit fit = !work.value_of || (has("container") && !has("unit") && work.value_of("container_in"))
                  ? Fit::no
                  : Fit::yes;
    for (auto wanted = patterns.begin(); wanted != patterns.end() && fit != Fit::no; ++wanted) {
        fit = std::min(fit, fit_of(*wanted, work));
    }
    return fit;
}

/// Calls `visit` for each entry under `key`, until it returns false. Returns false if it did.
template <class Index, class Key, class Visit>
bool visit_all(const Index& index, const Key& key, const Visit& visit) {
    const auto [first, end] = index.equal_range(key);
    return std::all_of(first, end, [&](const auto& entry) { return visit(entry.second); });
}

}  // namespace

Claims::Claims(const std::vector<Account>& accounts, const std::string& file, InGroup in_group)
    : in_group_(std::move(in_group)) {
    // Entries with the same identity would claim the same work.
    std::map<std::string, std::size_t> first_with;
    const auto add = [&](Entry entry, const std::string& identity = {}) {
        const std::size_t first =
            first_with.try_emplace(identity.empty() ? entry.what : identity, entries_.size()).first->second;
        entries_.push_back(std::move(entry));
        if (entries_[first].account != entries_.back().account) {
            const auto [earlier, later] =
                std::minmax(entries_[first], entries_.back(),
                            [](const Entry& a, const Entry& b) { return a.line < b.line; });
            throw Error(
                "give " + later.what + " to " + quote(accounts[later.account].name),
                fmt::format("line {} gives it to {}", earlier.line, quote(accounts[earlier.account].name)), 0,
                "Work is charged to one account only.")
                .within(fmt::format("{}:{}", file, later.line));
        }
        return entries_.size() - 1;
    };
    for (std::size_t index = 0; index < accounts.size(); ++index) {
        const Account& account = accounts[index];
        for (const auto& [user, line] : account.users) {
            const std::string number = user.uid ? std::to_string(*user.uid) : "";
            const std::size_t entry = add(
                {index, line, "the user " + (user.name.empty() ? number : quote(user.name)), user.unknown},
                number);
            if (user.uid) {
                (user.name.empty() ? by_uid_ : named_uids_).emplace(*user.uid, entry);
            } else {
                by_name_.emplace(user.name, entry);
            }
        }
        for (const auto& [range, line] : account.uid_ranges) {
            ranges_.emplace_back(range,
                                 add({index, line, fmt::format("the range {}-{}", range.first, range.last)}));
        }
        for (const auto& [group, line] : account.groups) {
            groups_.emplace_back(group, add({index, line, "the group " + quote(group)}));
        }
        for (const auto& [path, line] : account.cgroups) {
            by_cgroup_.emplace(path, add({index, line, "the cgroup " + quote(path)}));
            depth_ = std::max<std::size_t>(depth_, path == "/" ? 0 : std::ranges::count(path, '/'));
        }
        for (const auto& [patterns, line] : account.matches) {
            matches_.emplace_back(patterns, add({index, line, match_text(patterns)}));
            for (const KeyPattern& pattern : patterns) {
                keys_.insert(pattern.key);
            }
        }
    }
    const auto line_of = [&](const auto& item) { return entries_[item.second].line; };
    std::ranges::stable_sort(matches_, {}, line_of);
    std::ranges::stable_sort(groups_, {}, line_of);
    std::ranges::stable_sort(ranges_, {}, [&](const auto& range) {
        return std::pair(range.first.last - range.first.first, line_of(range));
    });
}

const std::vector<std::size_t>& Claims::entries_of(const User& user) const {
    const auto [known, fresh] = by_user_.try_emplace({user.uid, user.name, user.in_container});
    std::vector<std::size_t>& found = known->second;
    if (!fresh) {
        return found;
    }
    const auto keep = [&](std::size_t entry) {
        found.push_back(entry);
        return true;
    };
    if (user.uid) {
        visit_all(by_uid_, *user.uid, keep);
    }
    if (user.uid && !user.in_container) {
        visit_all(named_uids_, *user.uid, keep);
    }
    if (!user.in_container) {
        visit_all(by_name_, user.name, keep);
    }
    for (const auto& [range, entry] : ranges_) {
        if (user.uid >= range.first && user.uid <= range.last) {
            keep(entry);
        }
    }
    for (const auto& [group, entry] : groups_) {
        if (in_group_ && !user.in_container && in_group_(user, group)) {
            keep(entry);
        }
    }
    return found;
}

void Claims::for_each_fit(const Claimable& work, const std::function<bool(std::size_t, Fit)>& take) const {
    const auto visit = [&](std::size_t entry) { return take(entry, Fit::yes); };
    for (const auto& [patterns, entry] : matches_) {
        if (const Fit fit = fit_of(patterns, work); fit != Fit::no && !take(entry, fit)) {
            return;
        }
    }
    for (std::string_view path = work.cgroup; path.size() > 1 && path.starts_with('/');
         path = path.substr(0, path.rfind('/'))) {
        if (!visit_all(by_cgroup_, path, visit)) {
            return;
        }
    }
    if (std::ranges::all_of(entries_of(work.user), visit)) {
        visit_all(by_cgroup_, std::string_view("/"), visit);
    }
}

}  // namespace cpc::client
