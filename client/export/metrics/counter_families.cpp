#include "export/metrics/counter_families.hpp"

#include <pwd.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "model/cgroup_path.hpp"

namespace cpc::client {
namespace {

/// Users choose the paths of their cgroups, and each path is repeated in every family.
constexpr std::size_t longest_cgroup_labels = 1024;

/// What a family holds of an event.
struct Measure {
    const EventMetric& event;
    const char* prefix;
    const char* adjective;
    Part part;

    void begin(Exposition& page, const std::string& subject, const std::string& of_what) const {
        page.family(
            "cpc_" + subject + '_' + prefix + event.stem + "_total",
            std::string(event.estimated ? "Estimated" : adjective) + ' ' + event.event + ' ' + of_what + '.');
    }
    std::string text(Count value) const {
        return event.nanoseconds ? metric_seconds(value) : to_decimal(value);
    }
};

std::vector<Measure> raw_and_charged(const std::vector<EventMetric>& events) {
    std::vector<Measure> measures;
    for (const EventMetric& event : events) {
        measures.push_back({event, "", "Counted", Part::raw});
        if (event.charged) {
            measures.push_back({event, "charged_", "Charged", Part::charged});
        }
    }
    return measures;
}

/// The rows of an answer by their series' labels. Those under "" belong in "other" whatever their size.
using RowsByLabels = std::map<std::string, std::vector<std::size_t>>;

/// Returns the labels that got a series.
std::vector<std::string_view> write_largest(Exposition& page, const Measure& measure, const Table& answer,
                                            const RowsByLabels& groups, std::size_t limit,
                                            const std::string& label) {
    const bool rank_by_removal = label == "cgroup" && answer.has_column("removed_ns");
    struct Series {
        std::string_view labels;
        std::int64_t alive_until_ns;
        Count total;
    };
    std::vector<Series> totals;
    std::optional<Count> other;
    for (const auto& [labels, rows] : groups) {
        std::optional<Count> total;
        for (const std::size_t row : rows) {
            if (const Amount amount = answer.count(row, measure.event.column, measure.part); amount.known()) {
                total = total.value_or(0) + amount.value;
            }
        }
        if (total) {
            // The "other" series exists from the start, as zero, so that rate() sees its first gain.
            other = other.value_or(0) + (labels.empty() ? *total : 0);
            if (!labels.empty()) {
                const auto removed =
                    rank_by_removal ? answer.integer(rows.front(), "removed_ns") : std::nullopt;
                totals.push_back({labels, removed.value_or(INT64_MAX), *total});
            }
        }
    }
    std::ranges::stable_sort(totals, [](const Series& a, const Series& b) {
        return std::tie(a.alive_until_ns, a.total) > std::tie(b.alive_until_ns, b.total);
    });
    std::vector<std::string_view> named;
    for (const auto& [labels, alive_until_ns, total] : totals) {
        if (named.size() < limit) {
            page.sample(measure.text(total), labels);
            named.push_back(labels);
        } else {
            other = other.value_or(0) + total;
        }
    }
    if (other) {
        page.sample(measure.text(*other), metric_label(label.c_str(), "other"));
    }
    return named;
}

/// Empty for a row that gets no series of its own. kube-state-metrics has the same names and values.
void write_unattributed(Exposition& page, const Measure& measure, const Table& table) {
    const auto& amounts = measure.part == Part::charged ? table.unattributed_charged : table.unattributed;
    if (const Amount& amount = amounts.at(measure.event.column); amount.known()) {
        measure.begin(page, "unattributed", "of threads whose user is not known");
        page.sample(measure.text(amount.value));
    }
}

}  // namespace

std::string cgroup_labels(const Table& owners, std::size_t row) {
    const auto path = owners.text(row, "cgroup");
    if (!path || path->size() >= longest_cgroup_labels || is_folded(*path)) {
        return "";
    }
    std::string labels = metric_label("cgroup", *path);
    if (labels.size() > longest_cgroup_labels) {
        return "";
    }
    for (const char* key : {"namespace", "pod", "container", "unit"}) {
        if (const auto value = owners.text(row, key)) {
            labels += ',' + metric_label(key, *value);
        }
    }
    return labels;
}

void write_core_families(Exposition& page, const std::vector<EventMetric>& events, const Table& cores) {
    const auto write = [&](const Measure& measure, const std::string& of_what) {
        measure.begin(page, "core", of_what);
        for (std::size_t row = 0; row < cores.rows(); ++row) {
            if (const Amount amount = cores.count(row, measure.event.column, measure.part); amount.known()) {
                page.sample(measure.text(amount.value),
                            metric_label("cpu", std::to_string(cores.integer(row, "cpu").value())) + ',' +
                                metric_label("kind", cores.text(row, "kind").value_or("")));
            }
        }
    };
    for (const Measure& measure : raw_and_charged(events)) {
        write(measure, "of each CPU while it was busy");
        write_unattributed(page, measure, cores);
    }
    for (const EventMetric& event : events) {
        write({event, "idle_", "Counted", Part::idle}, "of each CPU while it was idle");
    }
}

void write_owner_families(Exposition& page, const std::vector<EventMetric>& events, const Table& owners,
                          std::size_t limit) {
    RowsByLabels users;
    RowsByLabels cgroups;
    for (std::size_t row = 0; row < owners.rows(); ++row) {
        const auto uid = owners.integer(row, "uid");
        users[uid ? metric_label("uid", std::to_string(*uid)) : ""].push_back(row);
        cgroups[cgroup_labels(owners, row)].push_back(row);
    }

    std::set<std::string_view> named_users;
    for (const Measure& measure : raw_and_charged(events)) {
        measure.begin(page, "user", "of each user");
        const auto named = write_largest(page, measure, owners, users, limit, "uid");
        named_users.insert(named.begin(), named.end());
        measure.begin(page, "cgroup", "of each cgroup, without those below it");
        write_largest(page, measure, owners, cgroups, limit, "cgroup");
    }

    // Names are a family of their own. As a label of the counters, a failed look-up would start a new series.
    page.family("cpc_user_info", "The name of each uid that has one.");
    for (const auto& [labels, rows] : users) {
        const auto uid = static_cast<uid_t>(owners.integer(rows.front(), "uid").value_or(0));
        if (const passwd* entry = named_users.contains(labels) ? getpwuid(uid) : nullptr) {
            page.sample("1", labels + ',' + metric_label("user", entry->pw_name));
        }
    }
}

}  // namespace cpc::client
