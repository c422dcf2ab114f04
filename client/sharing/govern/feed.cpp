#include "sharing/govern/feed.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/error.hpp"

namespace cpc::client::govern {

Feed::Feed(Endpoint endpoint, Duration interval) : endpoint_(std::move(endpoint)), interval_(interval) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM}) {
        sigaddset(&signals, signal);
    }
    // A blocked signal is queued even if it is ignored, which would undo nohup.
    if (struct sigaction hangup{}; sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
    if (!signals_) {
        throw Error::from_errno("wait for signals");
    }
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    // A reader that goes away must not end the process before the weights are back.
    std::signal(SIGPIPE, SIG_IGN);
}

void Feed::wait(int fd, int timeout_ms) {
    const auto most = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(interval_).count());
    std::array<pollfd, 2> polled = {{{signals_.get(), POLLIN}, {fd, POLLIN}}};
    poll(polled.data(), polled.size(), timeout_ms < 0 ? most : std::min(timeout_ms, most));
    stopped_ = polled[0].revents != 0;
}

std::optional<Table> Feed::next() {
    if (std::exchange(failed_, false)) {
        wait(-1, -1);
        return std::nullopt;
    }
    try {
        if (!session_) {
            session_.emplace(endpoint_).watch({.by = "cgroup", .interval = interval_, .active = true});
        }
        wait(cpcq_poll_fd(session_->handle()), cpcq_poll_timeout(session_->handle()));
        return stopped_ ? std::nullopt : session_->next(0);
    } catch (const Error&) {
        session_.reset();
        failed_ = true;
        throw;
    }
}

}  // namespace cpc::client::govern
