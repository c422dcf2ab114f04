#include "server/methods.hpp"

namespace cpc {
namespace {

constexpr std::size_t most_descendant_rows = 250'000;

void follow(Client& client, const Advance& advance) {
    if (client.quota->overdrawn()) {
        client.descendants.reset();
    }
    if (client.descendants) {
        client.descendants->keep_at_most(std::min(most_descendant_rows, client.descendant_rows.room()));
        client.quota->debit([&] { client.descendants->follow(advance); });
    }
    client.descendant_rows.set(client.descendants ? client.descendants->exited().size() : 0);
}

}  // namespace

void track_descendants(Client& client, Call& call) {
    call.expect_no_more();
    client.service.recorder.after_cut(client.later([&client] {
        client.descendants = std::make_shared<Descendants>(
            client.own_process().process, Selection{.viewer = client.peer.viewer()}, most_descendant_rows);
        client.descendants_follower = std::make_shared<Recorder::Follower>(
            [&client](const Advance& advance) { follow(client, advance); });
        client.service.recorder.follow(client.descendants_follower);
        client.reply(Reply("{}"));
    }));
}

void get_descendants(Client& client, Call& call) {
    call.expect_no_more();
    if (!client.descendants_follower) {
        throw Refusal::named(
            "Refused",
            "No descendants are tracked. Call TrackDescendants on this connection before starting them.");
    }
    client.service.recorder.after_cut(client.later([&client] {
        if (!client.descendants) {
            throw Refusal::named(
                "LimitExceeded",
                "This user's streams and trees took too much of the daemon's time, so this tree "
                "was given up. Keep fewer at once.");
        }
        const Selection& selection = client.descendants->selection();
        client.reply(selection, client.listing(selection).descendants(*client.descendants));
    }));
}

}  // namespace cpc
