#pragma once

#include <csignal>
#include <optional>

#include "base/units.hpp"

namespace cpc::client {

/// While it lives, SIGCHLD and the signals that would end this process wait to be taken.
class HeldSignals {
public:
    HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    /// Drops those that are pending: a Ctrl-C that has done its work must not cost the report.
    ~HeldSignals();

    /// The next that asks to stop. Empty once `wait` is over, and when a child has ended.
    std::optional<siginfo_t> take(std::optional<Duration> wait);

    /// Whether one that asks to stop is waiting, under any HeldSignals.
    static bool stop_is_pending();

    /// For the child of a fork.
    void restore() const;

private:
    sigset_t held_{};
    sigset_t original_mask_{};
    struct sigaction original_sigchld_ {};
};

}  // namespace cpc::client
