#include "server/methods.hpp"

namespace cpc {
namespace {

/// No cycles are billed during a pause, so membership of group cpc is not privilege enough.
void expect_root(const Client& client) {
    if (client.peer.uid != Uid{0}) {
        throw Refusal::named("PermissionDenied", "Only root may pause or resume counting. Use sudo.");
    }
}

}  // namespace

void pause_counting(Client& client, Call& call) {
    constexpr Duration longest = std::chrono::days(365);
    expect_root(client);
    const auto duration_ns = call.take_number("duration_ns", longest.count());
    call.expect_no_more();
    client.service.recorder.pause(duration_ns ? std::optional(Duration(*duration_ns)) : std::nullopt);
    client.reply(Reply("{}"));
}

void resume_counting(Client& client, Call& call) {
    expect_root(client);
    call.expect_no_more();
    client.service.recorder.resume();
    client.reply(Reply("{}"));
}

}  // namespace cpc
