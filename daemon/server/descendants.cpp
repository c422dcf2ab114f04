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
    client.service.recorder.after_cut(client.later([&client] {
        const Descendants& tree = client.tracked_tree();
        client.reply(tree.selection(), client.listing(tree.selection()).descendants(tree));
    }));
}

}  // namespace cpc
