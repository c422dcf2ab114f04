#pragma once

#include <map>
#include <memory>

#include "server/user_quota.hpp"

namespace cpc {

/// Decides who may have one more connection, and keeps each user's quota from one connection to the next.
class Admission {
public:
    /// Sets the limit on connections from the descriptors that the process has left.
    explicit Admission(EventLoop& loop);

    /// Admits a connection, and returns its user's quota. Match each success with a `leave`. Throws Refusal.
    std::shared_ptr<UserQuota> enter(Uid uid);
    void leave(Uid uid);

private:
    struct User {
        std::shared_ptr<UserQuota> quota;
        std::size_t connections = 0;
    };

    EventLoop& loop_;
    std::size_t most_;
    std::size_t connections_ = 0;
    std::map<Uid, User> users_;
    std::shared_ptr<std::size_t> rows_of_all_ = std::make_shared<std::size_t>(0);
};

}  // namespace cpc
