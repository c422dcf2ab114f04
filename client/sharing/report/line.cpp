#include "sharing/report/line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace cpc::client {

User user_in(const Table& table, std::size_t row) {
    User user = {table.integer(row, "uid"), table.key_text(row, "user").value_or("")};
    // In a fleet a user is known by name, and by number only if it has no name.
    if (table.origin == Origin::fleet && user.name != std::to_string(user.uid.value_or(0))) {
        user.uid.reset();
    }
    return user;
}

std::string Line::name() const {
    if (account != nullptr) {
        return account->name;
    }
    std::string names;
    for (const Key& key : keys) {
        names += (&key == keys.data() ? "" : ", ") + key.name();
    }
    switch (kind) {
        case Kind::party:
            return names;
        case Kind::unmatched:
            return "(unmatched)";
        case Kind::other:
            return keys.empty() ? "(other)" : names;
        case Kind::more:
            return fmt::format("{} more", omitted);
        case Kind::unattributed:
            return "(unattributed)";
        case Kind::interrupts:
            return "(interrupts)";
        case Kind::stolen:
            return "(stolen)";
        case Kind::total:
            return "(total)";
    }
    __builtin_unreachable();
}

std::string Line::shown_name() const {
    return is_party() ? without_posing(name()) : name();
}

std::string without_posing(const std::string& name) {
    const bool poses = name.empty() || name == "(total)" || name == "(unmatched)" || name == "(other)" ||
                       name == "(unattributed)" || name == "(interrupts)" || name == "(stolen)";
    return poses ? quote(name) : name;
}

bool identity_before(const Line& a, const Line& b) {
    const auto head = [](const Line& line) { return std::tie(line.kind, line.account, line.unique_id); };
    return head(a) != head(b)
               ? head(a) < head(b)
               : std::ranges::lexicographical_compare(a.keys, b.keys, {}, &Line::Key::text, &Line::Key::text);
}

Line line_for(const Table& table, std::size_t row, const Shares* shares) {
    const Row::Kind kind = table.head(row).kind;
    Line line = {kind == Row::Kind::keyed          ? Line::Kind::party
                 : kind == Row::Kind::unattributed ? Line::Kind::unattributed
                                                   : Line::Kind::other};
    if (shares != nullptr && line.is_party()) {
        const auto account = shares->account_of(user_in(table, row), table.text(row, "cgroup").value_or(""));
        line.kind = account ? Line::Kind::party : Line::Kind::unmatched;
        line.account = account ? &shares->accounts()[*account] : nullptr;
    }
    if (shares != nullptr || kind == Row::Kind::rest || kind == Row::Kind::unattributed) {
        return line;
    }
    for (const std::string& key : table.keys) {
        Line::Key& added = line.keys.emplace_back(Line::Key{table.key_text(row, key)});
        if (std::string name = table.key_name(row, key); name != added.name()) {
            added.short_name = std::move(name);
        }
    }
    // Folded work that has lost all of the keys shares its line with the parties past a limit.
    if (!line.is_party() &&
        std::ranges::none_of(line.keys, [](const Line::Key& key) { return key.text.has_value(); })) {
        line.keys.clear();
    }
    line.unique_id = table.unique_id(row);
    line.uid = table.has_key("user") ? user_in(table, row).uid : std::nullopt;
    return line;
}

}  // namespace cpc::client
