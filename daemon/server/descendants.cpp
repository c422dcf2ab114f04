#include "server/methods.hpp"

namespace cpc {
namespace {

constexpr std::size_t most_descendant_rows = 250'000;

}  // namespace

void track_descendants(Client& client, Call& call) {
    call.expect_no_more();
    client.service.recorder.after_cut(client.later([&client] {
        client.descendants = std::make_shared<Descendants>(
            client.own_process().process, Selection{.viewer = client.peer.viewer()}, most_descendant_rows);
        client.descendants_follower = std::make_shared<Recorder::Follower>(
            [tree = client.descendants](const Advance& advance) { tree->follow(advance); });
        client.service.recorder.follow(client.descendants_follower);
        client.reply(Reply("{}"));
    }));
}

void get_descendants(Client& client, Call& call) {
    call.expect_no_more();
    if (!client.descendants) {
        throw Refusal::named(
            "Refused",
            "No descendants are tracked. Call TrackDescendants on this connection before starting them.");
    }
    client.service.recorder.after_cut(client.later([&client] {
        const Selection& selection = client.descendants->selection();
        client.reply(selection, client.listing(selection).descendants(*client.descendants));
    }));
}

}  // namespace cpc
