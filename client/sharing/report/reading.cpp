#include "sharing/report/reading.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "output/short_names.hpp"
#include "querying/options.hpp"
#include "querying/session/row_names.hpp"
#include "sharing/fairshare/unused_entries.hpp"

namespace cpc::client {
namespace {

/// About 30 MB in the daemon.
constexpr std::size_t rows_in_a_part = 50'000;

/// The moment nearest to the period's middle at which it may be cut, if there is one. Rollups are merged
/// within local days, so between two reads no work moves over a cut at midnight. A step must stay whole too.
std::optional<WallTime> cut_within(const Query& query) {
    constexpr Duration day = std::chrono::days(1);
    const WallTime since = query.period.since.value();
    const WallTime until = query.period.until.value();
    // Each part would have a top of its own, and those would not add up.
    if (query.limit && !query.period.step) {
        return std::nullopt;
    }
    const WallTime middle = since + (until - since) / 2;
    const auto midnight_after = [&](WallTime time) { return step_of(time + Duration(1), day).end; };
    std::optional<WallTime> cut;
    for (WallTime midnight = midnight_after(since); midnight < until; midnight = midnight_after(midnight)) {
        if (step_of(midnight, query.period.step.value_or(day)).end == midnight &&
            (!cut || std::chrono::abs(midnight - middle) < std::chrono::abs(*cut - middle))) {
            cut = midnight;
        }
    }
    return cut;
}

/// Sums the rows of one step, each into one line.
class ReportBuilder {
public:
    ReportBuilder(std::optional<Span> step, const Shares* shares, bool with_unattributed) : step_(step) {
        if (shares != nullptr) {
            for (const Account& account : shares->accounts()) {
                line_like({.account = &account});
            }
            line_like({Line::Kind::unmatched});
        }
        if (with_unattributed) {
            line_like({Line::Kind::unattributed});
        }
    }

    Line& line_like(Line wanted) {
        if (const auto found = index_.find(&wanted); found != index_.end()) {
            return **found;
        }
        wanted.step = step_;
        return **index_.insert(&lines_.emplace_back(std::move(wanted))).first;
    }

    Lines take() {
        index_.clear();
        return std::move(lines_);
    }

private:
    struct ByIdentity {
        bool operator()(const Line* a, const Line* b) const { return identity_before(*a, *b); }
    };

    std::optional<Span> step_;
    Lines lines_;
    std::set<Line*, ByIdentity> index_;
};

/// Gives the values of one key their short names. Two that would get the same one keep longer ones.
void name_key(std::vector<Lines>& steps, std::size_t position, bool is_path, Origin origin) {
    const auto for_each_value = [&](const auto& visit) {
        for (Lines& lines : steps) {
            for (Line& line : lines) {
                if (Line::Key* key = position < line.keys.size() ? &line.keys[position] : nullptr;
                    key && key->text) {
                    visit(*key, key->identity());
                }
            }
        }
    };
    std::map<std::string, std::vector<std::string>> choices;
    for_each_value([&](const Line::Key& key, const std::string& identity) {
        const auto given = key.short_name.empty() ? std::nullopt : std::optional(key.short_name);
        if (given || !choices.contains(identity)) {
            choices[identity] = is_path ? cgroup_names(identity, given, origin) : std::vector{key.name()};
        }
    });
    const std::map<std::string, std::string> names = unambiguous_names(choices);
    for_each_value([&](Line::Key& key, const std::string& identity) {
        key.short_name = names.at(identity) != key.text ? names.at(identity) : "";
    });
}

/// The keys that tell the accounts apart.
void group_for(const Claims& claims, Origin origin, Query& query) {
    std::string keys = claims.names_users() && origin != Origin::fleet ? "user,uid-space" : "user";
    for (const std::string& key : claims.keys()) {
        keys += ',' + key;
    }
    // Cgroups can be very many, so they are read only as deep as accounts name them. Even at depth 0 they
    // show which work has lost its cgroup, and with it all that a match could go by.
    const bool by_cgroup = claims.depth() != 0 || !claims.keys().empty();
    query.by = Grouping(by_cgroup ? keys + ",cgroup" : keys);
    query.depth =
        by_cgroup && !claims.keys().contains("cgroup") ? std::optional(claims.depth()) : std::nullopt;
}

bool listed_before(const Line& a, const Line& b) {
    const auto rank = [](const Line& line) { return std::tuple(line.kind, line.account, ~line.own.value); };
    return rank(a) != rank(b) ? rank(a) < rank(b)
                              : std::pair(a.name(), a.unique_id) < std::pair(b.name(), b.unique_id);
}

}  // namespace

Query report_query(Query asked, const ReportScope& scope, const Shares* shares) {
    const Span period = scope.recorded.value_or(scope.period);
    asked.period = {period.start, period.end, asked.period.step};
    asked.rank_by = scope.unit.name;
    asked.more_events = {"cpu-time"};
    // A filter cannot tell whose unattributed work is.
    asked.unattributed = scope.complete && !is_filtered(asked);
    if (shares != nullptr) {
        group_for(shares->claims(), scope.origin, asked);
        asked.limit.reset();
    }
    return asked;
}

void read_in_parts(HistorySource& source, Query query,
                   const std::function<void(const Table&, WallTime)>& take) {
    const std::optional<WallTime> cut = cut_within(query);
    query.max_rows = cut ? std::optional(rows_in_a_part) : std::nullopt;
    Table table;
    try {
        table = source.history(query);
    } catch (const Error& error) {
        if (error.code() != E2BIG || !cut) {
            throw;
        }
        Query later = query;
        query.period.until = later.period.since = cut;
        read_in_parts(source, query, take);
        read_in_parts(source, later, take);
        return;
    }
    take(table, query.period.until.value());
}

std::vector<Lines> read_lines(HistorySource& source, const Query& query, const Shares* shares,
                              const std::vector<Line>& withheld, ReportScope& scope) {
    std::map<WallTime, ReportBuilder> builders;
    const auto builder_for = [&](std::optional<Span> step) -> ReportBuilder& {
        return builders.try_emplace(step.value_or(Span{}).start, step, shares, query.unattributed)
            .first->second;
    };
    std::optional<UnusedEntries> unused;
    if (shares != nullptr && scope.recorded) {
        unused.emplace(*shares);
    }
    ContainerUids containers;
    const auto add = [&](const Table& table, WallTime end) {
        const std::size_t unit = table.event_index(scope.unit.name);
        for (std::size_t row = 0; row < table.rows(); ++row) {
            const RowStore::Head head = table.head(row);
            Line& line = builder_for(head.step).line_like(line_for(table, row, shares));
            if (unused && head.kind != Row::Kind::unattributed) {
                unused->add_work(claimable_in(table, row));
            }
            if (shares == nullptr && !table.has_key("uid-space")) {
                containers.add(table, row);
            }
            const Amount charged = table.count(row, unit, Part::charged);
            line.raw += table.count(row, unit);
            line.own += charged;
            line.own_ns += table.count(row, cpu_time_column, Part::charged);
            line.omitted += head.omitted;
            // The source's ages count back from the end of the step or of the part, whichever is first. A
            // part ends within a step if the daemon has another time zone.
            const WallTime until =
                std::min(query.period.until.value(), head.step ? head.step->end : WallTime::max());
            line.decayed += query.half_life
                                ? head.decayed * decay_weight(until - std::min(until, end), *query.half_life)
                                : static_cast<double>(charged.value);
        }
        for (const std::string& note : table.notes) {
            // A part without rollups says so, which is not true of the whole.
            if (!says_nothing_is_stored(note) && std::ranges::count(scope.notes, note) == 0) {
                scope.notes.push_back(note);
            }
        }
    };
    if (!query.period.step) {
        builder_for(std::nullopt);
    }
    if (scope.recorded) {
        read_in_parts(source, query, add);
    }
    for (const Line& line : withheld) {
        builder_for(line.step).line_like(line);
    }
    if (unused) {
        std::ranges::move(unused->notes(), std::back_inserter(scope.entry_notes));
    }
    if (const auto note = containers.note(); note && std::ranges::count(scope.entry_notes, *note) == 0) {
        scope.entry_notes.push_back(*note);
    }

    std::vector<Lines> steps;
    for (auto& [start, builder] : builders) {
        steps.push_back(builder.take());
    }
    for (std::size_t position = 0; position < query.by.keys.size(); ++position) {
        if (const Field& key = query.by.keys[position]->key; key.detail == Detail::cgroup) {
            name_key(steps, position, key.type == FieldType::path, scope.origin);
        }
    }
    for (Lines& lines : steps) {
        std::ranges::sort(lines, listed_before);
        for (Line& line : lines) {
            if (!scope.recorded) {
                line.raw = line.own = line.own_ns = Amount::unknown();
            }
            line.charged = line.own;
            line.charged_ns = line.own_ns;
            line.billed = line.own.value;
            line.billed_ns = line.own_ns.value;
        }
    }
    return steps;
}

}  // namespace cpc::client
