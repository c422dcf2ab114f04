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

void answer_totals(Client& client, const Selection& selection, bool exited) {
    const Listing listing = client.listing(selection);
    auto answer = std::make_shared<Answer>(listing.totals());
    if (!exited) {
        client.reply(selection, std::move(*answer));
        return;
    }
    for (const Interval* interval : client.service.recorder.unstored()) {
        listing.add_exited(*interval, *answer);
    }
    client.service.store.exited(selection, client.with_stored([&client, selection, answer](Answer stored) {
        add_stored(*answer, std::move(stored));
        client.reply(selection, std::move(*answer));
    }));
}

}  // namespace

void get_totals(Client& client, Call& call) {
    const Selection selection = take_selection(call, client.peer);
    const bool exited = call.take<bool>("exited").value_or(false) && selection.lists_tasks();
    call.expect_no_more();
    if (selection.by == Grouping::core && !client.peer.privileged) {
        client.reply(selection, client.listing(selection).cores(client.service.recorder.rollups().cores));
        return;
    }
    if (exited) {
        client.expect_stored_ids_to_fit(selection);
    }
    client.service.recorder.after_cut(
        client.later([&client, selection, exited] { answer_totals(client, selection, exited); }));
}

void get_history(Client& client, Call& call) {
    const Selection selection = take_selection(call, client.peer);
    const HistoryPeriod period = take_period(call);
    call.expect_no_more();
    client.expect_stored_ids_to_fit(selection);
    client.service.store.history(selection, period, client.with_stored([&client, selection](Answer answer) {
        client.reply(selection, std::move(answer));
    }));
}

}  // namespace cpc
