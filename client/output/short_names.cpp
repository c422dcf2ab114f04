#include "output/short_names.hpp"

#include <algorithm>
#include <string_view>

#include "output/printable.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t narrowest_name = 16;

/// The whole characters among the bytes from `from` up to `to`.
std::string whole_characters(const std::string& name, std::size_t from, std::size_t to) {
    const auto continues = [&](std::size_t at) { return at < name.size() && (name[at] & 0xc0) == 0x80; };
    while (continues(from)) {
        ++from;
    }
    while (to > from && continues(to)) {
        --to;
    }
    return name.substr(from, to - std::min(to, from));
}

/// The two ends of a long name, and between them the text around the byte at `middle` if the ends lack it. No
/// character is wider than it has bytes.
std::string ends_and_middle(const std::string& name, std::size_t columns, std::size_t middle = 0) {
    const auto ends = [&](std::size_t head, const std::string& between, std::size_t tail) {
        return whole_characters(name, 0, head) + between +
               whole_characters(name, name.size() - tail, name.size());
    };
    const std::size_t head = columns * 2 / 5;
    const std::size_t tail = columns - head - 1;
    if (middle + 4 <= head || middle >= name.size() - tail || middle == 0) {
        return ends(head, "…", tail);
    }
    const std::size_t part = (columns - 2) / 3;
    if (middle + 4 <= 2 * part) {
        return ends(2 * part + 1, "…", part);
    }
    return ends(part, "…" + whole_characters(name, middle - part / 3, middle - part / 3 + part) + "…", part);
}

std::size_t common_prefix(std::string_view a, std::string_view b) {
    return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

}  // namespace

std::map<std::string, std::string> unambiguous_names(
    const std::map<std::string, std::vector<std::string>>& choices) {
    std::vector<std::size_t> tried(choices.size());
    std::map<std::string, std::string> names;
    for (bool clashed = true; clashed;) {
        std::map<std::string_view, std::size_t> uses;
        auto next = tried.begin();
        for (const auto& [key, possible] : choices) {
            ++uses[names[key] = *next < possible.size() ? possible[*next] : key];
            ++next;
        }
        clashed = false;
        next = tried.begin();
        for (const auto& [key, possible] : choices) {
            if (uses[names[key]] > 1 && *next < possible.size()) {
                ++*next;
                clashed = true;
            }
            ++next;
        }
    }
    return names;
}

std::map<std::string, std::string> shortened_names(const std::set<std::string>& names, std::size_t columns) {
    columns = std::max(columns, narrowest_name);
    // By their ends: each name as it prints, and as it is.
    std::map<std::string, std::multimap<std::string, const std::string*>> by_ends;
    std::set<std::string> taken;
    for (const std::string& name : names) {
        if (Printable shown = printable(name); shown.width > columns) {
            by_ends[ends_and_middle(shown.text, columns)].emplace(shown.text, &name);
        } else {
            taken.insert(std::move(shown.text));
        }
    }
    std::map<std::string, std::string> shortened;
    std::size_t numbered = 0;
    for (const auto& [ends, alike] : by_ends) {
        for (auto name = alike.begin(); name != alike.end(); ++name) {
            // In sorted order, the names most like this one are its neighbours.
            const std::size_t difference = std::max(
                name != alike.begin() ? common_prefix(name->first, std::prev(name)->first) : 0,
                std::next(name) != alike.end() ? common_prefix(name->first, std::next(name)->first) : 0);
            std::string text = ends_and_middle(name->first, columns, difference);
            while (!taken.insert(text).second) {
                const std::string number = " #" + std::to_string(++numbered);
                text = ends_and_middle(name->first, columns - number.size(), difference) + number;
            }
            shortened[*name->second] = text;
        }
    }
    return shortened;
}

}  // namespace cpc::client
