// The methods that give one answer: GetTotals and GetHistory.
#include <algorithm>

#include "server/methods.hpp"

namespace cpc {
namespace {

void answer_with_exited(Client& client, const Selection& selection, const UserQuota::Turn& turn) {
    const Listing listing = client.listing(selection);
    const std::vector<const Interval*> unstored = client.service.recorder.unstored();
    const auto send = [&client, selection](Answer answer) { client.reply(selection, std::move(answer)); };
    // A task may be stored after it is listed here and before the store is read. Its key keeps it out then.
    client.service.store.add_exited(with_row_cap(selection), listing.totals(unstored),
                                    listing.task_keys(unstored), client.with_stored(turn, send),
                                    client.query_limits());
}

}  // namespace

Selection with_row_cap(Selection selection) {
    const std::size_t most = selection.viewer ? 250'000 : 500'000;
    selection.max_rows = std::min(most, selection.max_rows.value_or(most));
    return selection;
}

void get_totals(Client& client, Call& call) {
    Selection selection = client.select(call, Origin::live);
    selection.exited = call.take<bool>("exited").value_or(false) && selection.by.lists_tasks();
    call.expect_no_more();
    if (selection.by.of_cores() && !client.peer.privileged) {
        client.reply(selection, client.listing(selection).cores(client.service.coarse_cores.rollups().cores));
        return;
    }
    if (selection.exited) {
        client.expect_stored_ids_to_fit(selection);
    }
    client.service.recorder.after_cut(client.later([&client, selection] {
        if (selection.exited) {
            client.ask_store([&client, selection](const UserQuota::Turn& turn) {
                answer_with_exited(client, selection, turn);
            });
        } else {
            client.reply(selection, client.listing(selection).totals());
        }
    }));
}

void get_history(Client& client, Call& call) {
    Selection selection = with_row_cap(client.select(call, Origin::history));
    call.expect_no_more();
    client.expect_stored_ids_to_fit(selection);
    const std::optional<Duration> asked_step = selection.period.step;
    if (selection.by.of_cores() && selection.viewer) {
        selection.period = client.service.coarse_cores.coarsen(selection.period);
    }
    const auto send = [&client, selection, asked_step](Answer answer) {
        if (selection.period.step != asked_step) {
            answer.note(
                "The step was rounded: only root and members of group cpc see the cores more finely.");
        }
        client.reply(selection, std::move(answer));
    };
    client.ask_store([&client, selection, send](const UserQuota::Turn& turn) {
        client.service.store.history(selection, client.with_stored(turn, send), client.query_limits());
    });
}

}  // namespace cpc
