#include "sharing/report/reading.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <unordered_map>

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "output/readable.hpp"
#include "querying/options.hpp"
#include "sharing/fairshare/unused_entries.hpp"
#include "sharing/report/cgroup_names.hpp"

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

/// Gives cgroups short names. Two paths that would get the same one keep their paths.
void name_cgroups(std::vector<Lines>& steps, std::size_t position, Origin origin) {
    // This host's names say nothing of other hosts' users.
    const auto name_of_user = [&](std::uint32_t uid) {
        return origin == Origin::fleet ? std::to_string(uid) : user_name(uid);
    };
    const auto for_each_cgroup = [&](const auto& visit) {
        for (Lines& lines : steps) {
            for (Line& line : lines) {
                if (position < line.keys.size() && line.keys[position].text) {
                    visit(line.keys[position].short_name, *line.keys[position].text);
                }
            }
        }
    };
    std::unordered_map<std::string_view, const std::string*> first_paths;
    std::set<std::string> ambiguous;
    for_each_cgroup([&](std::string& name, const std::string& path) {
        name = readable_cgroup(path, name_of_user);
        if (*first_paths.try_emplace(name, &path).first->second != path) {
            ambiguous.insert(name);
        }
    });
    for_each_cgroup([&](std::string& name, const std::string& path) {
        if (name == path || ambiguous.contains(name)) {
            name = std::string();
        }
    });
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
    // A filter cannot tell whose unattributed work is.
    asked.unattributed = scope.complete && !is_filtered(asked);
    if (shares != nullptr) {
        // Cgroups can be very many, so they are read only as deep as accounts name them.
        std::size_t depth = 0;
        for (const Account& account : shares->accounts()) {
            for (const auto& [path, line] : account.cgroups) {
                depth = std::max<std::size_t>(depth, path == "/" ? 0 : std::ranges::count(path, '/'));
            }
        }
        asked.by = depth == 0 ? "user" : "user,cgroup";
        asked.depth = depth == 0 ? std::nullopt : std::optional(depth);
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
    const auto add = [&](const Table& table, WallTime end) {
        const std::size_t unit = table.event_index(scope.unit.name);
        for (std::size_t row = 0; row < table.rows(); ++row) {
            const RowStore::Head head = table.head(row);
            Line& line = builder_for(head.step).line_like(line_for(table, row, shares));
            if (unused && head.kind != Row::Kind::unattributed) {
                unused->add_work(user_in(table, row), table.text(row, "cgroup").value_or(""));
            }
            const Amount charged = table.count(row, unit, Part::charged);
            line.raw += table.count(row, unit);
            line.own += charged;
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
        std::ranges::move(unused->notes(), std::back_inserter(scope.notes));
    }

    std::vector<Lines> steps;
    for (auto& [start, builder] : builders) {
        steps.push_back(builder.take());
    }
    name_cgroups(steps, std::ranges::find(query.by.keys, "cgroup", &Dimension::name) - query.by.keys.begin(),
                 scope.origin);
    for (Lines& lines : steps) {
        std::ranges::sort(lines, listed_before);
        for (Line& line : lines) {
            if (!scope.recorded) {
                line.raw = line.own = Amount::unknown();
            }
            line.charged = line.own;
        }
    }
    return steps;
}

}  // namespace cpc::client
