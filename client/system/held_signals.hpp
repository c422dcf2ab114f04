#pragma once

#include <csignal>
#include <optional>

#include "base/units.hpp"

namespace cpc::client {

/// Blocks SIGCHLD and the stop signals (SIGINT, SIGQUIT, SIGTERM and SIGHUP) for the object's lifetime.
class HeldSignals {
public:
    HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    /// Discards pending signals, so that a late Ctrl-C does not kill the process before it prints its report.
    ~HeldSignals();

    /// Waits for a stop signal. Empty if `wait` runs out first, or a child exits.
    std::optional<siginfo_t> take(std::optional<Duration> wait);

    /// Whether a stop signal is pending, whichever HeldSignals blocked it.
    static bool stop_is_pending();

    /// Restores the original signal mask and SIGCHLD action. Call this in the child of a fork.
    void restore() const;

private:
    sigset_t held_{};
    sigset_t original_mask_{};
    struct sigaction original_sigchld_ {};
};

}  // namespace cpc::client
