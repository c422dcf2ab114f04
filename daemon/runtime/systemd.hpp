#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "runtime/event_loop.hpp"

/// The daemon's interface to systemd. It has no effect unless systemd started the daemon.
namespace cpc::systemd {

struct Passed {
    /// The listening socket of cpcd.socket, or none.
    Descriptor socket;
    /// What an earlier daemon stored, by name. Empty if the service has no store of descriptors.
    std::optional<std::map<std::string, Descriptor>> stored;
};

/// Takes the descriptors that systemd passed. Throws Error for one that is neither the socket nor stored.
Passed take_passed();

/// Add to, and remove from, the service's descriptor store. Both throw Error.
void store_descriptor(const std::string& name, int fd);
void remove_descriptor(const std::string& name);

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
