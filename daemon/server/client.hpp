#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ledger/listing.hpp"
#include "server/service.hpp"

namespace cpc {

/// One connection's peer and its call in progress. Each varlink method is a function that takes a Client.
class Client : public Session, public std::enable_shared_from_this<Client> {
public:
    Client(Service& serving, const Peer& who, Channel& channel)
        : service(serving),
          peer(who),
          quota(channel.quota()),
          descendant_rows(quota),
          channel_(channel),
          other_pid_namespace_(who.other_pid_namespace) {}

    void handle(std::string_view message) override;

    /// Ends the call.
    void reply(Reply reply);
    void reply(const Selection& selection, Answer answer);
    /// Sends one answer of a stream.
    void stream(const Selection& selection, Answer answer);
    bool backed_up() const { return channel_.backed_up(); }

    /// A task for the loop that runs `step` in its user's turn if the client is still there, and replies with
    /// what it throws.
    EventLoop::Task later(std::function<void()> step);
    /// Runs a `step` that queries the store, as soon as the user has no other query there. Replies with what
    /// `step` throws.
    void ask_store(std::function<void(UserQuota::Turn)> step);
    /// A callback for the store. It ends the user's turn there, and passes the answer to `step` on the loop.
    Store::Answered with_stored(UserQuota::Turn turn, std::function<void(Answer)> step);
    QueryLimits query_limits();

    bool in_other_pid_namespace() const { return other_pid_namespace_.value_or(true); }
    const ThreadInfo* find_own_process() const;
    /// The peer's own process. Throws Refusal if the ledger does not have it.
    const ThreadInfo& own_process() const;
    /// Throws Refusal if there is none, or it has been given up.
    const Descendants& tracked_tree() const;
    /// Takes the parameters of a query from the call. Throws Refusal.
    Selection select(Call& call, Origin origin) const;
    /// Lists what `selection` asks for, numbered as the peer numbers it. Throws Refusal.
    Listing listing(const Selection& selection) const;
    /// Throws Refusal if the answer would have stored tids or pids that mean something else to the peer.
    void expect_stored_ids_to_fit(const Selection& selection) const;

    Service& service;
    const Peer peer;
    const std::shared_ptr<UserQuota> quota;
    /// What a stream keeps alive until the call ends.
    std::shared_ptr<void> stream_state;
    std::shared_ptr<Descendants> descendants;
    std::shared_ptr<Recorder::Follower> descendants_follower;
    HeldRows descendant_rows;
    /// The peer's process and its innermost pid namespace, once a method has needed them.
    std::optional<std::pair<ProcessKey, std::uint32_t>> identity;
    std::unique_ptr<ProcessPages> pages;

private:
    void guarded(const std::function<void()>& step);
    /// Throws Refusal if the user's unread answers and streams leave no room for the answer.
    Reply reply_of(const Selection& selection, Answer answer, bool continues) const;

    Channel& channel_;
    std::optional<bool> other_pid_namespace_;
    bool more_ = false;
    bool oneway_ = false;
};

}  // namespace cpc
