#pragma once

#include "base/file.hpp"
#include "base/units.hpp"
#include "querying/session/session.hpp"

namespace cpc::client::govern {

/// Streams each cgroup's usage. Reconnects if the daemon restarts, and ends at a signal to stop.
class Feed {
public:
    /// Blocks the signals that ask a process to end. They then only make `stopped` true.
    Feed(Endpoint endpoint, Duration interval);

    /// Waits for at most an interval. Throws Error if the connection is lost; a later call reconnects.
    std::optional<Table> next();
    bool stopped() const { return stopped_; }

private:
    void wait(int fd, int timeout_ms);

    Endpoint endpoint_;
    Duration interval_;
    Descriptor signals_;
    std::optional<Session> session_;
    bool failed_ = false;
    bool stopped_ = false;
};

}  // namespace cpc::client::govern
