#pragma once

#include "base/file.hpp"
#include "base/units.hpp"
#include "querying/session/session.hpp"

namespace cpc::client::govern {

/// Each cgroup's usage, interval after interval, through restarts of the daemon and until a signal to stop.
class Feed {
public:
    /// From here on, the signals that ask a process to end only make `stopped` true.
    Feed(Endpoint endpoint, Duration interval);

    /// Waits for at most an interval. Throws Error when the daemon is lost, and then tries again by itself.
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
