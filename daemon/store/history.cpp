#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.hpp"
#include "store/catalog.hpp"
#include "store/columns.hpp"
#include "store/coverage.hpp"
#include "store/losses.hpp"
#include "store/queries.hpp"
#include "store/stored_books.hpp"
#include "store/stored_labels.hpp"
#include "store/stored_quality.hpp"
#include "store/stored_waits.hpp"
#include "store/usage_reader.hpp"

namespace cpc {
namespace {

/// Appends the events that only the rollups have, the most recent first, as far as Marks has room.
void extend_layout(Answer& answer, const std::vector<Rollup>& rollups,
                   const std::map<std::int64_t, Layout>& layouts) {
    std::set<std::int64_t> seen;
    std::set<std::string> events(answer.layout.begin(), answer.layout.end());
    for (auto rollup = rollups.rbegin(); rollup != rollups.rend(); ++rollup) {
        if (!seen.insert(rollup->layout).second) {
            continue;
        }
        for (const std::string& event : layout_in(layouts, rollup->layout)) {
            if (!events.insert(event).second) {
                continue;
            }
            if (answer.layout.size() < marked_columns) {
                answer.layout.push_back(event);
            } else {
                answer.note("The answer has no room for the event " + quote(event) +
                            ". Ask for a shorter period.");
            }
        }
    }
}

/// The latest intervals, which the store may not have yet.
struct Unstored {
    std::span<const Interval> intervals;
    std::int64_t boot = 0;
};

/// Sums rollups into an answer whose period and layout are settled.
class HistoryReader {
public:
    HistoryReader(Database& database, const Selection& selection,
                  const std::map<std::int64_t, Layout>& layouts, Answer& answer)
        : selection_(selection),
          answer_(answer),
          rows_(selection, answer.layout),
          catalog_(database),
          quality_(database, catalog_, selection.cpu),
          usage_(database, catalog_, std::max(Detail::user, selection.detail()), selection.pid),
          cores_(database),
          books_(database, catalog_),
          late_(read_late_labels(database, selection.node_cgroup)) {
        usage_.cover_with(late_);
        for (const auto& [id, stored] : layouts) {
            projections_.try_emplace(id, stored, answer.layout);
        }
    }

    /// Adds a set of rows. Without steps, there is one set for the whole period.
    void add_step(std::span<const Rollup> rollups, std::optional<Span> step, const Unstored& unstored = {}) {
        const WallTime until = selection_.period.until.value_or(answer_.period.end);
        ages_from_ = step ? std::min(step->end, until) : until;
        Row unattributed = {.kind = Row::Kind::unattributed, .step = step};
        for (const Rollup& rollup : rollups) {
            check_books(rollup);
            add_quality(rollup);
            if (answer_.unattributed) {
                add_unattributed(rollup, unattributed);
            }
        }
        rows_.gather([&] {
            for (const Rollup& rollup : rollups) {
                selection_.by.of_cores() ? add_cores(rollup) : add_usage(rollup);
            }
            for (const Interval& interval : unstored.intervals) {
                for (const auto& [key, usage] : interval.usage) {
                    add_part(usage, unstored.boot, INT64_MAX / 2, 0);
                }
            }
        });
        rows_.finish(answer_, step);
        if (answer_.unattributed) {
            *answer_.unattributed += unattributed.counts;
        }
        if (selection_.unattributed && !unattributed.counts.zero()) {
            answer_.rows.push_back(std::move(unattributed));
        }
    }

    const std::vector<Loss>& unbalanced() const { return unbalanced_; }

private:
    bool selected(Cpu cpu) const { return !selection_.cpu || cpu == *selection_.cpu; }

    void check_books(const Rollup& rollup) {
        if (!rollup.checksums && !books_.balance(rollup, projections_.at(rollup.layout),
                                                 std::max(Detail::user, selection_.detail()))) {
            unbalanced_.push_back(Loss::of(rollup, Loss::Kind::balance));
        }
    }

    double decayed(const Rollup& rollup, const Counts& counts) const {
        return selection_.half_life ? static_cast<double>(counts[rows_.rank_column()]) *
                                          decay_weight(ages_from_ - rollup.span.end, *selection_.half_life)
                                    : 0;
    }

    void add_quality(const Rollup& rollup) {
        const Projection& projection = projections_.at(rollup.layout);
        Count cpu_ns = selection_.cpu ? 0 : rollup.cpu_ns;
        if (selection_.cpu) {
            cores_.cores(rollup, projection, [&](Cpu cpu, bool, const Counts& counts) {
                cpu_ns += selected(cpu) ? counts[cpu_time_column] : 0;
            });
        }
        quality_.add(rollup, cpu_ns, projection, answer_.quality);
    }

    void add_unattributed(const Rollup& rollup, Row& sum) {
        const Projection& projection = projections_.at(rollup.layout);
        Counts all = {.marks = projection.project(rollup.marks)};
        cores_.unattributed(rollup, projection, [&](Cpu cpu, bool, const Counts& counts) {
            if (selected(cpu)) {
                all += counts;
            }
        });
        sum.counts += all;
        sum.decayed += decayed(rollup, all);
    }

    void add_cores(const Rollup& rollup) {
        cores_.cores(rollup, projections_.at(rollup.layout), [&](Cpu cpu, bool idle, const Counts& counts) {
            Row core = {.work = selection_.work_of_core(cpu)};
            (idle ? core.idle : core.counts) = counts;
            core.decayed = decayed(rollup, core.counts);
            rows_.add(core);
        });
    }

    void add_usage(const Rollup& rollup) {
        usage_.read(rollup, projections_.at(rollup.layout), [&](const Usage& usage) {
            add_part(usage, rollup.boot, rollup.id, decayed(rollup, usage.counts));
        });
    }

    void add_part(const Usage& usage, std::int64_t boot, std::int64_t rollup, double decayed_charge) {
        if (!selection_.may_see(usage.thread.owner)) {
            return;
        }
        part_.work = selection_.work_of(usage.thread, usage.command, usage.detail);
        part_.work.boot = boot;
        part_.counts = usage.counts;
        part_.decayed = decayed_charge;
        // A task is described by its latest rollup, and there by its leading thread if that ran.
        part_.precedence = 2 * rollup + (raw(usage.thread.tid) == raw(usage.thread.pid) ? 1 : 0);
        rows_.add(part_);
    }

    const Selection& selection_;
    Answer& answer_;
    Aggregator rows_;
    Catalog catalog_;
    QualityReader quality_;
    UsageReader usage_;
    CoreReader cores_;
    StoredBooks books_;
    LateLabels late_;
    std::vector<Loss> unbalanced_;
    std::map<std::int64_t, Projection> projections_;  ///< by the id of a stored layout
    WallTime ages_from_;
    Row part_;  ///< kept for its buffers
};

/// An unstored interval covers its time as a rollup does.
void describe_coverage(Database& database, const HistoryPeriod& period, std::vector<Rollup> rollups,
                       const Unstored& unstored, Answer& answer) {
    for (const Interval& interval : unstored.intervals) {
        rollups.push_back({.span = {interval.start, interval.end}, .elapsed = interval.elapsed});
    }
    describe_coverage(database, period, rollups, answer);
}

/// `unstored` goes only with a query that has no steps.
Answer sum_rollups(Database& database, const Layout& layout, const Selection& selection,
                   std::vector<Rollup> rollups, const Unstored& unstored) {
    const std::optional<Duration> step = selection.period.step;
    const bool empty = rollups.empty() && unstored.intervals.empty();
    const auto layouts = read_layouts(database);
    Answer answer{.origin = Origin::history, .layout = layout};
    describe_coverage(database, selection.period, rollups, unstored, answer);
    extend_layout(answer, rollups, layouts);
    answer.quality.resize(answer.layout.size(), {.reason = empty ? "no rollup in this period" : ""});
    for (const Interval& interval : unstored.intervals) {
        const std::vector<Quality> quality = interval.all_cores().quality;
        for (std::size_t column = 0; column < quality.size(); ++column) {
            answer.quality.at(column) += quality[column];
        }
    }
    if (!selection.viewer) {
        answer.unattributed = {.marks = {.missed = empty ? UINT64_MAX : 0}};
    }

    const auto step_start = [&](const Rollup& rollup) {
        return step ? step_of(rollup.span.end, *step).start : WallTime();
    };
    // After the wall clock was set back, one step's rollups need not be neighbours.
    std::ranges::stable_sort(rollups, {}, step_start);
    HistoryReader reader(database, selection, layouts, answer);
    if (!step && !empty) {
        reader.add_step(rollups, std::nullopt, unstored);
    }
    for (auto first = rollups.begin(); step && first != rollups.end();) {
        const auto end = std::ranges::upper_bound(first, rollups.end(), step_start(*first), {}, step_start);
        reader.add_step({first, end}, step_of(first->span.end, *step));
        first = end;
    }
    std::vector<Loss> losses = read_losses(database, selection.period);
    std::erase_if(losses, [&](const Loss& loss) {
        return loss.kind == Loss::Kind::tasks && selection.detail() < Detail::process;
    });
    losses.insert(losses.end(), reader.unbalanced().begin(), reader.unbalanced().end());
    note_losses(std::move(losses), answer);
    return answer;
}

}  // namespace

Answer read_history(Database& database, const Layout& layout, const Selection& selection) {
    if (const std::optional<Duration> step = selection.period.step; step && *step <= Duration{}) {
        throw Error("read history", "the step is not positive", EINVAL);
    }
    return sum_rollups(database, layout, selection, read_rollups(database, selection.period), {});
}

Answer read_waits(Database& database, const StoreOptions& options, WaitQuestion question,
                  const Selection& selection, std::span<const Interval> latest) {
    std::vector<Rollup> rollups = read_rollups(database, selection.period);
    Statement boot(database, "SELECT id FROM boot WHERE uuid = CAST(? AS TEXT)");
    const Unstored unstored = {latest, boot.with(options.boot_id).first().value_or(0)};
    // Those may have been stored since they were copied, and others after them.
    const auto again = std::ranges::find_if(rollups, [&](const Rollup& rollup) {
        return !latest.empty() && rollup.boot == unstored.boot && rollup.span.start == latest.front().start;
    });
    rollups.erase(again, rollups.end());

    Answer answer =
        sum_rollups(database, options.layout, WaitSums::first_pass(question, selection), rollups, unstored);
    WaitSums sums(question, selection, answer);
    Catalog catalog(database);
    const LateLabels late = read_late_labels(database, selection.node_cgroup);
    WaitReader reader(database, catalog, Detail::process, late);
    for (const Rollup& rollup : rollups) {
        reader.read(rollup, [&](const Usage& usage) { sums.add(usage, rollup.boot); });
    }
    for (const Interval& interval : latest) {
        for (const auto& [key, usage] : interval.usage) {
            sums.add(usage, unstored.boot);
        }
    }
    sums.finish();
    return answer;
}

}  // namespace cpc
