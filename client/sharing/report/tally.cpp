#include "sharing/report/tally.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "sharing/report/cgroup_names.hpp"

namespace cpc::client {
namespace {

constexpr std::array<const char*, 3> own_rows = {"(unmatched)", "(other)", "(unattributed)"};

/// Users are never folded, and are far fewer, so cgroups are read only if an account's work depends on them.
Key key_for(const Shares& shares) {
    for (const Account& account : shares.accounts()) {
        for (const auto& cgroup : account.cgroups) {
            if (cgroup.value != "/") {
                return Key::user_and_cgroup;
            }
        }
    }
    return Key::user;
}

}  // namespace

Sum& Sum::operator+=(const Sum& other) {
    amount_.value += other.amount_.value;
    amount_.bits |= other.amount_.bits;
    missed_ |= other.missed_;
    return *this;
}

Amount Sum::amount() const {
    if (!missed_) {
        return {amount_.value, amount_.bits | CPCQ_COUNTED};
    }
    return amount_.counted() ? Amount{amount_.value, amount_.bits | CPCQ_PARTIAL} : Amount{};
}

std::string Line::label() const {
    const bool poses = is_party() && (name.empty() || name == "(total)" ||
                                      std::find(own_rows.begin(), own_rows.end(), name) != own_rows.end());
    return poses ? quote(name) : name;
}

Tally::Tally(UsageSource& source, Key by, const Shares* shares)
    : shares_(shares), key_(shares != nullptr ? key_for(*shares) : by) {
    const Survey& survey = source.survey();
    if (shares != nullptr) {
        for (const Account& account : shares->accounts()) {
            line_for({Line::Kind::account, account.name});
        }
        line_for({Line::Kind::unmatched, ""});
    }
    if (survey.complete) {
        line_for({Line::Kind::unattributed, ""});
    }
    if (survey.recorded) {
        const auto take = [&](const Usage& usage) {
            Line& line = line_for(identity_of(usage), usage.user);
            line.raw += Sum(usage.raw);
            line.charged += Sum(usage.charged);
        };
        notes_ = source.read({key_, *survey.recorded}, take).notes;
    }
    for (Line& line : lines_) {
        if (!survey.recorded) {
            line.raw = line.charged = Sum(Amount{});
        }
        line.own = line.charged;
    }
    name_cgroups(source);
    put_in_order();
}

std::optional<std::size_t> Tally::line_of(const Usage& usage) const {
    const auto found = places_.find(identity_of(usage));
    return found != places_.end() ? std::optional(found->second) : std::nullopt;
}

Tally::Identity Tally::identity_of(const Usage& usage) const {
    if (usage.kind != Usage::Kind::work) {
        return {usage.kind == Usage::Kind::folded ? Line::Kind::other : Line::Kind::unattributed, ""};
    }
    if (shares_ != nullptr) {
        const auto account = shares_->account_of(usage.user, usage.cgroup);
        return account ? Identity{Line::Kind::account, shares_->accounts()[*account].name}
                       : Identity{Line::Kind::unmatched, ""};
    }
    if (key_ == Key::user) {
        return {Line::Kind::user, usage.user.uid ? std::to_string(*usage.user.uid) : usage.user.name};
    }
    if (key_ == Key::host) {
        return {Line::Kind::host, std::string(usage.host)};
    }
    return key_ == Key::cgroup ? Identity{Line::Kind::cgroup, usage.cgroup}
                               : Identity{Line::Kind::command, usage.command};
}

Line& Tally::line_for(const Identity& identity, const User& user) {
    const auto [found, fresh] = places_.try_emplace(identity, lines_.size());
    if (!fresh) {
        return lines_[found->second];
    }
    Line& line = lines_.emplace_back(Line{.kind = identity.first, .name = identity.second});
    if (!line.is_party()) {
        line.name = own_rows.at(static_cast<int>(line.kind) - static_cast<int>(Line::Kind::unmatched));
    } else if (line.kind == Line::Kind::user) {
        line.name = user.name;
        line.uid = user.uid;
    } else if (line.kind == Line::Kind::cgroup) {
        line.cgroup = line.name;
    }
    return line;
}

void Tally::name_cgroups(const UsageSource& source) {
    std::map<std::string, std::size_t> bearers;
    for (Line& line : lines_) {
        if (line.cgroup) {
            line.name =
                readable_cgroup(*line.cgroup, [&](std::uint32_t uid) { return source.name_of_user(uid); });
            ++bearers[line.name];
        }
    }
    for (Line& line : lines_) {
        if (line.cgroup && bearers[line.name] > 1) {
            line.name = *line.cgroup;
        }
    }
}

void Tally::put_in_order() {
    std::vector<std::size_t> order(lines_.size());
    std::iota(order.begin(), order.end(), 0);
    const std::size_t accounts = shares_ != nullptr ? shares_->accounts().size() : 0;
    std::sort(order.begin() + static_cast<std::ptrdiff_t>(accounts), order.end(),
              [&](std::size_t a, std::size_t b) {
                  const auto rank = [](const Line& line) {
                      return std::tuple(line.kind, ~line.charged.value(), std::string_view(line.name),
                                        line.uid);
                  };
                  return rank(lines_[a]) < rank(lines_[b]);
              });
    std::vector<Line> sorted;
    std::vector<std::size_t> moved_to(order.size());
    for (const std::size_t old : order) {
        moved_to[old] = sorted.size();
        sorted.push_back(std::move(lines_[old]));
    }
    lines_ = std::move(sorted);
    for (auto& [identity, place] : places_) {
        place = moved_to[place];
    }
}

}  // namespace cpc::client
