#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "server/peer.hpp"
#include "server/reply.hpp"
#include "server/user_quota.hpp"

namespace cpc {

/// A connection, as the methods see it.
class Channel {
public:
    virtual ~Channel() = default;

    /// Queues a reply. The next call is read once the last reply to the current call has been sent.
    virtual void send(Reply reply) = 0;
    /// Ends a call that gets no reply.
    virtual void skip_reply() = 0;
    /// Whether earlier replies are still waiting for the client to read them.
    virtual bool backed_up() const = 0;
    virtual const std::shared_ptr<UserQuota>& quota() const = 0;
};

/// Handles the calls of one connection, and lives exactly as long as the connection is open.
class Session {
public:
    virtual ~Session() = default;

    virtual void handle(std::string_view message) = 0;
};

/// Throws Refusal to turn the peer away.
using SessionFactory = std::function<std::shared_ptr<Session>(const Peer&, Channel&)>;

}  // namespace cpc
