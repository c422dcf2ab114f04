#include "system/held_signals.hpp"

#include <algorithm>
#include <array>

namespace cpc::client {
namespace {

constexpr std::array stop_signals = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

}  // namespace

HeldSignals::HeldSignals() {
    sigemptyset(&held_);
    sigaddset(&held_, SIGCHLD);
    for (const int signal : stop_signals) {
        // A blocked signal is queued even if it is ignored, which would undo nohup.
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&held_, signal);
        }
    }
    // With SIGCHLD ignored, the kernel would discard a child's exit status.
    struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &original_sigchld_);
    sigprocmask(SIG_BLOCK, &held_, &original_mask_);
}

HeldSignals::~HeldSignals() {
    const timespec no_wait{};
    while (sigtimedwait(&held_, nullptr, &no_wait) > 0) {
    }
    restore();
}

std::optional<siginfo_t> HeldSignals::take(std::optional<Duration> wait) {
    using namespace std::chrono_literals;
    const timespec limit = {wait.value_or(0s) / 1s, (wait.value_or(0s) % 1s).count()};
    siginfo_t info{};
    const int signal = sigtimedwait(&held_, &info, wait ? &limit : nullptr);
    return signal > 0 && signal != SIGCHLD ? std::optional(info) : std::nullopt;
}

bool HeldSignals::stop_is_pending() {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(stop_signals, [&](int signal) { return sigismember(&pending, signal) == 1; });
}

void HeldSignals::restore() const {
    sigaction(SIGCHLD, &original_sigchld_, nullptr);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace cpc::client
