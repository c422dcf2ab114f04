#include "ledger/label_folding.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

namespace cpc {
namespace {

/// Of the units that were too short-lived to keep their cgroups. Most have a number that never comes again.
constexpr std::size_t most_folded_units = 32;
constexpr std::size_t most_namespaces = 4096;

struct LabelSet {
    Labels labels;
    Count cpu_ns = 0;
};

using LabelSets = std::vector<LabelSet*>;

/// The CPU time of each value that is not lost yet, by key.
std::map<std::string, std::map<std::string, Count>> values_in(const LabelSets& sets) {
    std::map<std::string, std::map<std::string, Count>> values;
    for (const LabelSet* set : sets) {
        for (const auto& [key, label] : set->labels) {
            if (label.value != lost_value && key != accounted_label) {
                values[key][label.value] += set->cpu_ns;
            }
        }
    }
    return values;
}

void keep_busiest_values(const LabelSets& sets, const std::string& key, std::size_t most,
                         const std::function<std::string(std::string_view)>& fold = {}) {
    const std::map<std::string, Count> values = std::move(values_in(sets)[key]);
    std::vector<std::pair<std::string_view, Count>> ranked(values.begin(), values.end());
    std::ranges::stable_sort(ranked, std::greater(), &decltype(ranked)::value_type::second);
    ranked.resize(std::min(ranked.size(), most));
    const std::map<std::string_view, Count> kept(ranked.begin(), ranked.end());
    for (LabelSet* set : sets) {
        const auto label = set->labels.find(key);
        if (label != set->labels.end() && !kept.contains(label->second.value)) {
            label->second.value = fold ? fold(label->second.value) : std::string(lost_value);
        }
    }
}

std::size_t count_distinct(const LabelSets& sets) {
    std::set<std::string> distinct;
    for (const LabelSet* set : sets) {
        distinct.emplace(view_of(pack_labels(set->labels)));
    }
    return distinct.size();
}

void limit_namespace(const LabelSets& sets, std::size_t most_sets) {
    const std::string unit = internal_label_for(WorkloadKey::unit);
    keep_busiest_values(sets, unit, most_folded_units, folded_unit);
    keep_busiest_values(sets, unit, 4 * most_folded_units);
    while (sets.size() > most_sets && count_distinct(sets) > most_sets) {
        auto values = values_in(sets);
        values.erase("namespace");
        const auto widest = std::max_element(values.begin(), values.end(), [](const auto& a, const auto& b) {
            return a.second.size() < b.second.size();
        });
        if (widest == values.end()) {
            return;
        }
        keep_busiest_values(sets, widest->first, widest->second.size() / 2);
    }
}

}  // namespace

void limit_label_sets(std::span<LabelledWork> work, std::size_t most_sets) {
    if (work.size() <= std::min(most_sets, most_folded_units)) {
        return;
    }
    std::map<std::string, LabelSet, std::less<>> by_text;
    for (const LabelledWork& part : work) {
        by_text[std::string(view_of(part.labels))].cpu_ns += part.cpu_ns;
    }
    LabelSets all;
    for (auto& [text, set] : by_text) {
        set.labels = most_sets != 0 ? unpack_labels(text) : Labels();
        all.push_back(&set);
    }
    keep_busiest_values(all, "namespace", std::min(most_namespaces, 16 * most_sets));
    std::map<std::string, LabelSets> by_namespace;
    for (LabelSet* set : all) {
        const auto space = set->labels.find("namespace");
        by_namespace[space != set->labels.end() ? space->second.value : ""].push_back(set);
    }
    for (const auto& [space, sets] : by_namespace) {
        limit_namespace(sets, most_sets);
    }
    std::map<std::string_view, SharedText> packed;
    for (const auto& [text, set] : by_text) {
        packed[text] = pack_labels(set.labels);
    }
    for (LabelledWork& part : work) {
        if (const SharedText& fewer = packed.at(view_of(part.labels));
            view_of(fewer) != view_of(part.labels)) {
            part.labels = fewer;
        }
    }
}

}  // namespace cpc
