#pragma once

#include <optional>

#include "querying/session/session.hpp"

namespace cpc::client::selftest {

inline constexpr const char* no_totals_reason =
    "the daemon did not count all of it, or does not show this thread; see `cpc status`";

/// The daemon, if one answers.
class DaemonView {
public:
    explicit DaemonView(const Endpoint& endpoint);

    /// Why there is none. Empty if there is.
    const std::string& absence() const { return absence_; }
    /// As it was at the start. Null without a daemon.
    Value status() const { return status_ ? status_->root() : Value(nullptr); }
    Document fresh_status() { return session_.value().status(); }
    /// The CPU's entry in the status.
    Value core(Cpu cpu) const;
    /// The event that counts the same as `name`, perhaps in user mode only.
    std::optional<EventStatus> find_event(const std::string& name) const;
    /// The totals of one of this process's threads: one row, or none if the daemon does not give them.
    Table totals(Tid tid);

private:
    std::optional<Session> session_;
    std::optional<Document> status_;
    std::string absence_;
};

}  // namespace cpc::client::selftest
