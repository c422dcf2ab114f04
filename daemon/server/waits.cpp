// GetWaits and GetCauses.
#include "ledger/wait_sums.hpp"
#include "server/methods.hpp"

namespace cpc {
namespace {

Selection select_waits(Client& client, Call& call, WaitQuestion question) {
    Selection selection = with_row_cap(client.select(call, Origin::history));
    if (selection.period.step || selection.half_life || selection.unattributed || selection.rank_by) {
        throw Refusal::invalid(selection.period.step    ? "step_ns"
                               : selection.half_life    ? "half_life_ns"
                               : selection.unattributed ? "unattributed"
                                                        : "rank_by");
    }
    client.expect_stored_ids_to_fit(WaitSums::first_pass(question, selection));
    return selection;
}

/// What the client may see of the period's work that is not stored yet.
std::vector<Interval> copy_unstored(const Recorder& recorder, const Selection& selection) {
    std::vector<Interval> copies;
    for (const Interval* interval : recorder.unstored()) {
        if (interval->cores.empty() || interval->end <= selection.period.since.value_or(WallTime::min()) ||
            interval->end > selection.period.until.value_or(WallTime::max())) {
            continue;
        }
        Interval& copy = copies.emplace_back();
        copy.add_cores(*interval);
        for (const auto& [key, usage] : interval->usage) {
            if (selection.may_see(usage.thread.owner)) {
                copy.add_apart(usage);
            }
        }
    }
    return copies;
}

void answer_from_history(Client& client, WaitQuestion question, const Selection& selection) {
    const auto send = [&client, selection](Answer answer) { client.reply(selection, std::move(answer)); };
    client.service.recorder.after_cut(client.later([&client, question, selection, send] {
        client.ask_store([&client, question, selection, send](const UserQuota::Turn& turn) {
            client.service.store.waits(question, selection, copy_unstored(client.service.recorder, selection),
                                       client.with_stored(turn, send), client.query_limits());
        });
    }));
}

Answer causes_of_tree(const Client& client, const Selection& selection) {
    const Descendants& tree = client.tracked_tree();
    Answer answer = client.listing(selection).empty_answer(tree.overall());
    for (const auto& [key, usage] : tree.workloads()) {
        answer.rows.push_back({.counts = usage.counts});
    }
    WaitSums sums(WaitQuestion::causes, selection, answer);
    for (const auto& [key, usage] : tree.workloads()) {
        sums.add_members(selection.work_of(usage.thread, usage.command),
                         usage.detail == Detail::command ? 2 : 1);
    }
    for (const auto& [key, usage] : tree.workloads()) {
        sums.add(usage, 0);
    }
    sums.finish();
    return answer;
}

}  // namespace

void get_waits(Client& client, Call& call) {
    const Selection selection = select_waits(client, call, WaitQuestion::victims);
    call.expect_no_more();
    answer_from_history(client, WaitQuestion::victims, selection);
}

void get_causes(Client& client, Call& call) {
    const Selection selection = select_waits(client, call, WaitQuestion::causes);
    const bool of_tree = call.take<bool>("descendants").value_or(false);
    call.expect_no_more();
    if (!of_tree) {
        answer_from_history(client, WaitQuestion::causes, selection);
    } else if (!filters_of(selection).empty() || selection.period.since || selection.period.until) {
        throw Refusal::named("Refused", "The causes of descendants' waits take no filter and no period.");
    } else {
        client.service.recorder.after_cut(client.later(
            [&client, selection] { client.reply(selection, causes_of_tree(client, selection)); }));
    }
}

}  // namespace cpc
