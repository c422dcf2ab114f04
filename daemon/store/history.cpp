#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/coverage.hpp"
#include "store/queries.hpp"
#include "store/stored_quality.hpp"
#include "store/usage_reader.hpp"

namespace cpc {
namespace {

Detail detail_of(Grouping by) {
    switch (by) {
        case Grouping::thread:
            return Detail::thread;
        case Grouping::process:
            return Detail::process;
        case Grouping::command:
            return Detail::command;
        case Grouping::cgroup:
        case Grouping::user_cgroup:
            return Detail::cgroup;
        default:
            return Detail::user;
    }
}

/// The selection less the filters that work of this detail has no key for, and whether that is all of it.
std::pair<Selection, bool> filters_at(Selection selection, Detail detail) {
    bool whole = true;
    const auto needs = [&](auto& filter, Detail needed) {
        if (filter && detail < needed) {
            filter.reset();
            whole = false;
        }
    };
    if (selection.cgroup == "/") {
        selection.cgroup.reset();
    }
    needs(selection.cgroup, Detail::cgroup);
    needs(selection.name, selection.by == Grouping::thread ? Detail::thread : Detail::command);
    needs(selection.pid, Detail::process);
    needs(selection.tid, Detail::thread);
    return {std::move(selection), whole};
}

Detail detail_needed(const Selection& selection) {
    Detail detail = detail_of(selection.by);
    while (!filters_at(selection, detail).second) {
        detail = static_cast<Detail>(raw(detail) + 1);
    }
    return detail;
}

/// Appends the events that only the rollups have, the most recent first, as far as Marks has room.
void extend_layout(Answer& answer, const std::vector<Rollup>& rollups,
                   const std::map<std::int64_t, Layout>& layouts) {
    constexpr std::size_t room = std::numeric_limits<decltype(Marks::counted)>::digits;
    std::set<std::int64_t> seen;
    std::set<std::string> events(answer.layout.begin(), answer.layout.end());
    for (auto rollup = rollups.rbegin(); rollup != rollups.rend(); ++rollup) {
        if (!seen.insert(rollup->layout).second) {
            continue;
        }
        for (const std::string& event : layouts.at(rollup->layout)) {
            if (!events.insert(event).second) {
                continue;
            }
            if (answer.layout.size() < room) {
                answer.layout.push_back(event);
            } else {
                answer.notes.push_back("The answer has no room for the event " + quote(event) +
                                       ". Ask for a shorter period.");
            }
        }
    }
}

/// Sums rollups into an answer whose layout is settled.
class HistorySum {
public:
    HistorySum(Database& database, const Selection& selection, std::optional<Duration> step, Answer& answer)
        : selection_(selection),
          step_(step),
          answer_(answer),
          catalog_(database),
          quality_(database, catalog_, selection.cpu),
          usage_(database, catalog_, detail_needed(selection), selection.pid),
          cores_(database, select_by_cpu("cpu, idle, c0, ", "core_usage")),
          unattributed_(database, select_by_cpu("", "unattributed_usage")) {
        for (int detail = 0; detail <= raw(Detail::thread); ++detail) {
            filters_.push_back(filters_at(selection, static_cast<Detail>(detail)));
        }
    }

    void add(const Rollup& rollup, const Projection& projection) {
        Count cpu_ns = rollup.cpu_ns;
        if (selection_.by == Grouping::core) {
            cpu_ns = add_cores(rollup, projection);
        } else {
            add_usage(rollup, projection);
        }
        quality_.add(rollup.id, cpu_ns, projection, answer_.quality);
        if (answer_.unattributed) {
            answer_.unattributed->marks |= projection.project(rollup.marks);
            for (unattributed_.with(rollup.id, selection_.cpu); unattributed_.next();) {
                projection.add(unattributed_, 0, *answer_.unattributed);
            }
        }
    }

private:
    static constexpr std::uint64_t no_text = std::numeric_limits<std::uint64_t>::max();

    /// A row of the answer, and what last described it.
    struct Slot {
        std::size_t row = 0;
        std::int64_t led_in = 0;  ///< the latest rollup in which the process's leader ran
    };

    static std::string select_by_cpu(const std::string& fields, const std::string& table) {
        return "SELECT " + fields + count_columns() + " FROM " + table +
               " WHERE rollup = ?1 AND (?2 IS NULL OR cpu = ?2)";
    }

    /// `scope` is what the key is unique within: a task's boot, or a cgroup's user.
    Slot& slot(const Rollup& rollup, std::uint64_t key, std::int64_t scope = 0) {
        const auto step = step_ ? std::optional(step_of(rollup.span.end, *step_)) : std::nullopt;
        const auto [found, fresh] =
            slots_.try_emplace({step ? step->start : WallTime{}, scope, key}, Slot{answer_.rows.size()});
        if (fresh) {
            add_row(answer_, selection_).step = step;
        }
        return found->second;
    }

    Row& row(const Rollup& rollup, std::uint64_t key, std::int64_t scope = 0) {
        const std::size_t index = slot(rollup, key, scope).row;
        return answer_.rows[index];
    }

    /// `text` tells a user's rows apart.
    Row& user_row(const Rollup& rollup, Uid uid, std::uint64_t text) {
        Row& user = row(rollup, text, raw(uid));
        user.uid = uid;
        return user;
    }

    std::uint64_t key_of(const std::string& text) {
        return texts_.try_emplace(text, texts_.size()).first->second;
    }

    /// Returns the time of the cores that it added.
    Count add_cores(const Rollup& rollup, const Projection& projection) {
        Count cpu_ns = 0;
        for (cores_.with(rollup.id, selection_.cpu); cores_.next();) {
            Row& core = row(rollup, cores_.id<std::uint64_t>(0));
            core.cpu = cores_.id<Cpu>(0);
            Counts& idle = core.idle ? *core.idle : core.idle.emplace();
            projection.add(cores_, 3, cores_.integer(1) != 0 ? idle : core.counts);
            cpu_ns += cores_.null(2) ? 0 : cores_.count(2);
        }
        return cpu_ns;
    }

    void add_usage(const Rollup& rollup, const Projection& projection) {
        usage_.read(rollup, projection, [&](const Usage& usage) {
            const auto& [filters, whole] = filters_[raw(usage.detail)];
            if (!filters.matches(usage.thread, usage.command)) {
                return;
            }
            if (!whole) {
                note(
                    "Some work in this period has been folded, and the filter cannot tell whether it "
                    "matches. It is left out, so these sums may be too low.");
            } else if (usage.detail >= detail_of(selection_.by)) {
                described_row(rollup, usage).counts += usage.counts;
            } else {
                note(
                    "Some work in this period has been folded into \"other\". The total is exact, but part "
                    "of any row's work may be there.");
                Row& other = selection_.by == Grouping::user_cgroup
                                 ? user_row(rollup, usage.thread.owner.uid, no_text)
                                 : row(rollup, no_text);
                other.other = true;
                other.counts += usage.counts;
            }
        });
    }

    void note(const char* text) {
        if (noted_.insert(text).second) {
            answer_.notes.emplace_back(text);
        }
    }

    /// A task's row shows the latest of the descriptions that the selection lets through.
    Row& described_row(const Rollup& rollup, const Usage& usage) {
        const ThreadInfo& task = usage.thread;
        const std::string& command = usage.command;
        if (selection_.by == Grouping::user) {
            return user_row(rollup, task.owner.uid, no_text);
        }
        if (selection_.by == Grouping::cgroup || selection_.by == Grouping::user_cgroup) {
            const std::uint64_t path = key_of(*task.cgroup);
            Row& cgroup = selection_.by == Grouping::cgroup ? row(rollup, path)
                                                            : user_row(rollup, task.owner.uid, path);
            cgroup.cgroup = task.cgroup;
            return cgroup;
        }
        if (selection_.by == Grouping::command) {
            Row& named = row(rollup, key_of(command));
            named.name = command;
            return named;
        }
        Slot& found =
            slot(rollup, selection_.by == Grouping::thread ? raw(task.key) : raw(task.process), rollup.boot);
        if (raw(task.tid) == raw(task.pid)) {
            found.led_in = rollup.id;
        } else if (found.led_in == rollup.id) {
            return answer_.rows[found.row];
        }
        describe_task(answer_.rows[found.row], selection_.by, task, command);
        return answer_.rows[found.row];
    }

    const Selection& selection_;
    std::optional<Duration> step_;
    Answer& answer_;
    Catalog catalog_;
    QualityReader quality_;
    UsageReader usage_;
    Statement cores_;
    Statement unattributed_;
    std::map<std::tuple<WallTime, std::int64_t, std::uint64_t>, Slot> slots_;  ///< by step, scope and key
    std::unordered_map<std::string, std::uint64_t> texts_;
    std::vector<std::pair<Selection, bool>> filters_;  ///< by Detail
    std::set<const char*> noted_;
};

}  // namespace

Answer read_history(Database& database, const Layout& layout, const Selection& selection,
                    const HistoryPeriod& period) {
    if (period.step && *period.step <= Duration{}) {
        throw Error("read history", "the step is not positive", EINVAL);
    }
    const std::vector<Rollup> rollups = read_rollups(database, period);
    const auto layouts = read_layouts(database);

    Answer answer{.layout = layout};
    describe_coverage(database, period, rollups, answer);
    extend_layout(answer, rollups, layouts);
    answer.quality.resize(answer.layout.size(),
                          {.reason = rollups.empty() ? "no rollup in this period" : ""});
    if (!selection.viewer) {
        const Marks unknown{.missed = (1U << layout.size()) - 1};
        answer.unattributed = {std::vector<Count>(answer.layout.size()), rollups.empty() ? unknown : Marks{}};
    }

    HistorySum sum(database, selection, period.step, answer);
    std::map<std::int64_t, Projection> projections;
    for (const Rollup& rollup : rollups) {
        sum.add(
            rollup,
            projections.try_emplace(rollup.layout, layouts.at(rollup.layout), answer.layout).first->second);
    }
    return answer;
}

}  // namespace cpc
