#pragma once

#include <chrono>
#include <memory>

#include "base/file.hpp"
#include "runtime/event_loop.hpp"

/// What the daemon and systemd tell each other. Started in any other way, none of this has an effect.
namespace cpc::systemd {

/// The listening socket of cpcd.socket, or none. Throws Error if anything else was passed.
Descriptor take_passed_socket();

/// Reports the daemon as ready, and at its end as stopping. In between it feeds the watchdog from the loop,
/// so that a loop that hangs gets the daemon restarted.
class Readiness {
public:
    explicit Readiness(EventLoop& loop);
    Readiness(const Readiness&) = delete;
    Readiness& operator=(const Readiness&) = delete;
    ~Readiness();

private:
    void feed_watchdog(std::chrono::microseconds period);

    EventLoop& loop_;
    std::shared_ptr<void> next_feed_;
};

}  // namespace cpc::systemd
