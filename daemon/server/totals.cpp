#include <unordered_set>

#include "server/methods.hpp"
#include "server/parameters.hpp"

namespace cpc {
namespace {

std::optional<std::uint64_t> key_of(const Row& row) {
    if (row.thread) {
        return raw(*row.thread);
    }
    return row.process ? std::optional(raw(*row.process)) : std::nullopt;
}

/// A task may have been stored between the listing from memory and the store's, and then both have it.
void add_stored(Answer& answer, Answer stored) {
    std::unordered_set<std::optional<std::uint64_t>> listed;
    for (const Row& row : answer.rows) {
        listed.insert(key_of(row));
    }
    std::erase_if(stored.rows, [&](const Row& row) { return listed.contains(key_of(row)); });
    std::swap(answer.rows, stored.rows);
    std::move(stored.rows.begin(), stored.rows.end(), std::back_inserter(answer.rows));
    answer.notes.insert(answer.notes.end(), stored.notes.begin(), stored.notes.end());
}

void answer_with_exited(Client& client, const Selection& selection, const UserQuota::Turn& turn) {
    const Listing listing = client.listing(selection);
    auto answer = std::make_shared<Answer>(listing.totals());
    for (const Interval* interval : client.service.recorder.unstored()) {
        listing.add_exited(*interval, *answer);
    }
    client.service.store.exited(selection,
                                client.with_stored(turn,
                                                   [&client, selection, answer](Answer stored) {
                                                       add_stored(*answer, std::move(stored));
                                                       client.reply(selection, std::move(*answer));
                                                   }),
                                client.query_limits());
}

}  // namespace

void get_totals(Client& client, Call& call) {
    const Selection selection = take_selection(call, client.peer);
    const bool exited = call.take<bool>("exited").value_or(false) && selection.lists_tasks();
    call.expect_no_more();
    if (selection.by == Grouping::core && !client.peer.privileged) {
        client.reply(selection, client.listing(selection).cores(client.service.coarse_cores.rollups().cores));
        return;
    }
    if (exited) {
        client.expect_stored_ids_to_fit(selection);
    }
    client.service.recorder.after_cut(client.later([&client, selection, exited] {
        if (exited) {
            client.ask_store([&client, selection](const UserQuota::Turn& turn) {
                answer_with_exited(client, selection, turn);
            });
        } else {
            client.reply(selection, client.listing(selection).totals());
        }
    }));
}

void get_history(Client& client, Call& call) {
    const Selection selection = take_selection(call, client.peer);
    const HistoryPeriod asked = take_period(call);
    call.expect_no_more();
    client.expect_stored_ids_to_fit(selection);
    const HistoryPeriod period = selection.by == Grouping::core && selection.viewer
                                     ? client.service.coarse_cores.coarsen(asked)
                                     : asked;
    const auto send = [&client, selection, other_step = period.step != asked.step](Answer answer) {
        if (other_step) {
            answer.notes.emplace_back(
                "The step was rounded: only root and members of group cpc see the cores more finely.");
        }
        client.reply(selection, std::move(answer));
    };
    client.ask_store([&client, selection, period, send](const UserQuota::Turn& turn) {
        client.service.store.history(selection, period, client.with_stored(turn, send),
                                     client.query_limits());
    });
}

}  // namespace cpc
