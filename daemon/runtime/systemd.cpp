#include "runtime/systemd.hpp"

#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include <cstdint>
#include <cstdlib>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::systemd {

namespace {

constexpr std::string_view stored_prefix = "cpc-kept-";

void check_notice(int result) {
    if (result <= 0) {
        throw Error("use systemd's store of descriptors", "", result == 0 ? ENOTCONN : -result,
                    "Run the service with Type=notify, or without FDSTORE in its environment.");
    }
}

}  // namespace

Passed take_passed() {
    constexpr const char* operation = "use the socket that systemd passed";
    const int count = sd_listen_fds(/*unset_environment=*/0);
    if (count < 0) {
        throw Error(operation, "", -count, "Check LISTEN_FDS and LISTEN_PID.");
    }
    Passed passed;
    if (const char* capacity = secure_getenv("FDSTORE"); capacity != nullptr && parse_count(capacity) > 0) {
        passed.stored.emplace();
    }
    const char* listed = secure_getenv("LISTEN_FDNAMES");
    std::vector<std::string> names = split(listed != nullptr ? listed : "", ':');
    names.resize(count);
    int number = SD_LISTEN_FDS_START;
    for (const std::string& name : names) {
        Descriptor fd(number++);
        if (name.starts_with(stored_prefix)) {
            if (passed.stored) {
                passed.stored->emplace(name.substr(stored_prefix.size()), std::move(fd));
            }
        } else if (passed.socket || sd_is_socket(fd.get(), AF_UNIX, SOCK_STREAM, /*listening=*/1) <= 0) {
            // Only a Unix socket tells who the client is.
            throw Error(operation, "it must be one listening Unix stream socket", 0,
                        "Give cpcd.socket a single ListenStream= with a path, and Accept=no.");
        } else {
            passed.socket = std::move(fd);
        }
    }
    return passed;
}

void store_descriptor(const std::string& name, int fd) {
    // A BPF map reports an error to poll, for which systemd would drop it.
    const std::string notice = "FDSTORE=1\nFDPOLL=0\nFDNAME=" + std::string(stored_prefix) + name;
    check_notice(sd_pid_notify_with_fds(0, /*unset_environment=*/0, notice.c_str(), &fd, 1));
}

void remove_descriptor(const std::string& name) {
    const std::string notice = "FDSTOREREMOVE=1\nFDNAME=" + std::string(stored_prefix) + name;
    check_notice(sd_notify(/*unset_environment=*/0, notice.c_str()));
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
