#include "runtime/systemd.hpp"

#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include <cstdint>

#include "base/error.hpp"

namespace cpc::systemd {

Descriptor take_passed_socket() {
    constexpr const char* operation = "use the socket that systemd passed";
    const int count = sd_listen_fds(/*unset_environment=*/0);
    if (count == 0) {
        return {};
    }
    if (count < 0) {
        throw Error(operation, "", -count, "Check LISTEN_FDS and LISTEN_PID.");
    }
    // Only a Unix socket tells who the client is.
    if (count > 1 || sd_is_socket(SD_LISTEN_FDS_START, AF_UNIX, SOCK_STREAM, /*listening=*/1) <= 0) {
        throw Error(operation, "it must be one listening Unix stream socket", 0,
                    "Give cpcd.socket a single ListenStream= with a path, and Accept=no.");
    }
    return Descriptor(SD_LISTEN_FDS_START);
}

Readiness::Readiness(EventLoop& loop) : loop_(loop) {
    sd_notify(/*unset_environment=*/0, "READY=1");
    if (std::uint64_t timeout_us = 0; sd_watchdog_enabled(/*unset_environment=*/0, &timeout_us) > 0) {
        feed_watchdog(std::chrono::microseconds(timeout_us / 2));
    }
}

Readiness::~Readiness() {
    sd_notify(/*unset_environment=*/0, "STOPPING=1");
}

void Readiness::feed_watchdog(std::chrono::microseconds period) {
    sd_notify(/*unset_environment=*/0, "WATCHDOG=1");
    next_feed_ =
        loop_.at(std::chrono::steady_clock::now() + period, [this, period] { feed_watchdog(period); });
}

}  // namespace cpc::systemd
