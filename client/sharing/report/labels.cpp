#include "sharing/report/labels.hpp"

#include <algorithm>
#include <string_view>

namespace cpc::client {
namespace {

constexpr std::size_t longest_label = 56;

/// The bytes from `from` up to `to`, each moved back to the start of a character.
std::string whole_characters(const std::string& name, std::size_t from, std::size_t to) {
    const auto start_of = [&](std::size_t at) {
        for (at = std::min(at, name.size()); at > 0 && (name[at] & 0xc0) == 0x80;) {
            --at;
        }
        return at;
    };
    return name.substr(start_of(from), start_of(to) - start_of(from));
}

/// The two ends of a long name, and between them the text around the byte at `middle` if the ends lack it.
std::string ends_and_middle(const std::string& name, std::size_t middle) {
    constexpr std::size_t head = 16;
    constexpr std::size_t tail = 32;
    constexpr std::size_t reach = 8;
    const std::size_t tail_start = name.size() - tail;
    std::string label = whole_characters(name, 0, head) + "…";
    if (middle >= head && middle < tail_start) {
        label +=
            whole_characters(name, std::max(head, middle - reach), std::min(tail_start, middle + reach)) +
            "…";
    }
    return label + whole_characters(name, tail_start, name.size());
}

std::size_t common_prefix(std::string_view a, std::string_view b) {
    return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

}  // namespace

std::map<std::string, std::string> short_labels(const std::set<std::string>& names) {
    std::map<std::string, std::set<std::string>> by_ends;
    for (const std::string& name : names) {
        if (name.size() > longest_label) {
            by_ends[ends_and_middle(name, 0)].insert(name);
        }
    }
    std::map<std::string, std::string> labels;
    std::multiset<std::string> taken(names.begin(), names.end());
    for (const auto& [ends, alike] : by_ends) {
        for (auto name = alike.begin(); name != alike.end(); ++name) {
            // In sorted order, the names most like this one are its neighbours.
            const std::size_t difference =
                std::max(name != alike.begin() ? common_prefix(*name, *std::prev(name)) : 0,
                         std::next(name) != alike.end() ? common_prefix(*name, *std::next(name)) : 0);
            taken.insert(labels[*name] = ends_and_middle(*name, difference));
        }
    }
    std::erase_if(labels, [&](const auto& entry) { return taken.count(entry.second) > 1; });
    return labels;
}

}  // namespace cpc::client
