#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ledger/listing.hpp"
#include "server/service.hpp"

namespace cpc {

/// One connection's peer and its call in progress. The methods are functions of it.
class Client : public Session, public std::enable_shared_from_this<Client> {
public:
    Client(Service& serving, const Peer& who, Channel& channel)
        : service(serving), peer(who), channel_(channel) {}

    void handle(std::string_view message) override;

    /// Ends the call.
    void reply(Reply reply);
    void reply(const Selection& selection, Answer answer);
    /// Sends one answer of a stream.
    void stream(const Selection& selection, Answer answer);
    bool backed_up() const { return channel_.backed_up(); }

    /// A task for the loop that runs `step` if the client is still there, and replies with what it throws.
    EventLoop::Task later(std::function<void()> step);
    /// A callback for the store that does the same with its answer.
    Store::Answered with_stored(std::function<void(Answer)> step);

    /// The peer's own process. Throws Refusal if the ledger does not have it.
    const ThreadInfo& own_process() const;
    /// Lists what `selection` asks for, numbered as the peer numbers it. Throws Refusal.
    Listing listing(const Selection& selection) const;
    /// Throws Refusal if the answer would have stored tids or pids that mean something else to the peer.
    void expect_stored_ids_to_fit(const Selection& selection) const;

    Service& service;
    const Peer peer;
    /// What a stream keeps alive until the call ends.
    std::shared_ptr<void> stream_state;
    std::shared_ptr<Descendants> descendants;
    std::shared_ptr<Recorder::Follower> descendants_follower;

private:
    void guarded(const std::function<void()>& step);

    Channel& channel_;
    bool more_ = false;
    bool oneway_ = false;
};

}  // namespace cpc
