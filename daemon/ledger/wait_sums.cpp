#include "ledger/wait_sums.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace cpc {
namespace {

constexpr const char* wait_time = "wait-time";
/// Of one victim. Those that come later are summed without a name.
constexpr std::size_t most_neighbours = 65536;

Detail detail_of_filters(Query query) {
    query.by = "user";
    return query.detail();
}

}  // namespace

Selection WaitSums::first_pass(WaitQuestion question, Selection selection) {
    if (selection.by.of_cores() || selection.detail() == Detail::thread) {
        throw Error("find the causes of waits",
                    "they are summed for each process, not for a thread or a core", EINVAL,
                    "Ask by process.");
    }
    if (question == WaitQuestion::causes) {
        if (selection.by.lists_tasks()) {
            throw Error("list neighbours by process", "they are known only by user, cgroup and command",
                        EINVAL);
        }
        selection.by = selection.detail() == Detail::process ? "process" : "user";
        selection.limit.reset();
        selection.depth.reset();
    }
    selection.rank_by = wait_time;
    return selection;
}

WaitSums::WaitSums(WaitQuestion question, const Selection& selection, Answer& answer)
    : question_(question),
      selection_(selection),
      answer_(answer),
      keys_(selection, answer.layout),
      filtered_(!filters_of(selection).empty()),
      needed_(selection.by.lists_tasks() ? Detail::process : detail_of_filters(selection)) {
    if (question == WaitQuestion::causes) {
        Row all = {.kind = Row::Kind::rest};
        for (const Row& row : answer.rows) {
            all.counts += row.counts;
            if (row.work.detail == Detail::process) {
                add_members(row.work, 1);
                command_ = answer.rows.size() == 1 ? std::optional(row.work.command) : std::nullopt;
            }
        }
        answer.total_rows = answer.rows.empty() ? 0 : 1;
        answer.rows.assign(answer.total_rows, all);
    }
    for (const Row& row : answer.rows) {
        if (row.kind != Row::Kind::rest) {
            places_.emplace(keys_.key_of(row.work), victims_.size());
        }
        victims_.push_back({.room_ns = row.counts[wait_column]});
    }
}

Count WaitSums::Victim::take(Count ns) {
    ns = std::min(ns, room_ns);
    room_ns -= ns;
    return ns;
}

WaitSums::Member WaitSums::member_of(const Work& work) {
    return {work.uid, std::string(view_of(work.cgroup)), work.command};
}

void WaitSums::add_members(const Work& workload, std::size_t processes) {
    members_[member_of(workload)] += processes;
}

Work WaitSums::work_of(const Holder& holder) const {
    return selection_.work_of({.owner = holder.owner, .cgroup = holder.cgroup, .labels = holder.labels},
                              holder.command, holder.detail());
}

bool WaitSums::is_own(const Work& holder, const Work& waiter) {
    if (!members_.empty()) {
        // The waiter's own process is not among the holders.
        const auto found = members_.find(member_of(holder));
        return found != members_.end() && found->second > (found->first == member_of(waiter) ? 1U : 0U);
    }
    if (question_ == WaitQuestion::causes) {
        return filtered_ && keys_.passes(holder);
    }
    const std::string key = keys_.key_of(waiter);
    return selection_.by.lost_in(holder).empty() && keys_.passes(holder) && keys_.key_of(holder) == key;
}

void WaitSums::add_blame(Victim& victim, const Work& waiter, const Blame& blame) {
    const Count ns = victim.take(blame.ns);
    if (!selection_.may_see(blame.holder.owner)) {
        victim.other_users_ns += ns;
    } else if (is_own(work_of(blame.holder), waiter)) {
        victim.sum.own_ns += ns;
        return;
    } else if (victim.neighbours.size() < most_neighbours || victim.neighbours.contains(blame.holder)) {
        victim.neighbours[blame.holder] += ns;
    }
    victim.sum.neighbour_ns += ns;
}

void WaitSums::add(const Usage& usage, std::int64_t boot) {
    if ((!usage.waits && usage.traced_ns == 0) || victims_.empty() || usage.detail < needed_ ||
        !selection_.may_see(usage.thread.owner)) {
        return;
    }
    Work waiter = selection_.work_of(usage.thread, usage.command, usage.detail);
    waiter.boot = boot;
    if (!keys_.passes(waiter)) {
        return;
    }
    const auto place = places_.find(keys_.key_of(waiter));
    if (place == places_.end() && answer_.rows.back().kind != Row::Kind::rest) {
        return;
    }
    Victim& victim = place != places_.end() ? victims_[place->second] : victims_.back();
    victim.traced_ns += usage.traced_ns;
    if (!usage.waits) {
        return;
    }
    const Waits& waits = *usage.waits;
    Count unnamed_ns = waits.neighbour_ns;
    for (const Blame& blame : waits.blames) {
        add_blame(victim, waiter, blame);
        unnamed_ns -= blame.ns;
    }
    victim.sum.add_all_but_blames({.own_ns = victim.take(waits.own_ns),
                                   .neighbour_ns = victim.take(unnamed_ns),
                                   .throttled_ns = victim.take(waits.throttled_ns),
                                   .longest_ns = waits.longest_ns,
                                   .counts = waits.counts});
}

WaitSummary WaitSums::summary_of(const Victim& victim, const Row& row) {
    if (row.counts[wait_column] > INT64_MAX) {
        throw Error("sum the waits", "they come to more than 292 years", E2BIG, "Ask for a shorter period.");
    }
    WaitSummary summary = {.own_ns = victim.sum.own_ns,
                           .neighbour_ns = victim.sum.neighbour_ns,
                           .throttled_ns = victim.sum.throttled_ns,
                           .unknown_ns = victim.room_ns,
                           .other_users_ns = victim.other_users_ns,
                           .command = command_};
    if (const Count wait_ns = row.counts[wait_column]; victim.traced_ns < wait_ns - wait_ns / 10) {
        if (question_ == WaitQuestion::causes) {
            answer_.note("Some causes are not in history, which keeps only those of the largest waits.");
        }
    } else if (row.counts.marks.known(wait_column)) {
        summary.p99_ns = victim.sum.p99_ns(row.counts[switches_column]);
        summary.longest_ns = std::max(victim.sum.longest_ns, shortest_counted_wait_ns);
    }
    for (const auto& [holder, ns] : victim.neighbours) {
        if (ns > summary.culprit_ns) {
            summary.culprit = work_of(holder);
            summary.culprit_ns = ns;
        }
    }
    return summary;
}

void WaitSums::list_neighbours(const Victim& victim) {
    Aggregator rows(
        {.by = selection_.by, .depth = selection_.depth, .limit = selection_.limit, .rank_by = wait_time},
        answer_.layout);
    const auto add = [&](Work work, Count ns) {
        Row row = {.work = std::move(work)};
        row.counts.add(wait_column, {ns, {.counted = 1}});
        if (ns != 0) {
            rows.add(row);
        }
    };
    Count unnamed_ns = victim.sum.neighbour_ns - victim.other_users_ns;
    for (const auto& [holder, ns] : victim.neighbours) {
        add(work_of(holder), ns);
        unnamed_ns -= ns;
    }
    add({}, unnamed_ns);
    // Its notes would be about folded rollups, which this is not.
    Sums neighbours;
    rows.finish(neighbours);
    answer_.total_rows += neighbours.total_rows;
    std::ranges::move(neighbours.rows, std::back_inserter(answer_.rows));
}

void WaitSums::finish() {
    for (std::size_t index = 0; index < victims_.size(); ++index) {
        Row& row = answer_.rows[index];
        row.waits = std::make_shared<const WaitSummary>(summary_of(victims_[index], row));
    }
    if (question_ == WaitQuestion::causes && !victims_.empty()) {
        list_neighbours(victims_.front());
    }
}

}  // namespace cpc
