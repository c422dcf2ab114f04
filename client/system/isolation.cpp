#include "system/isolation.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/file.hpp"
#include "system/held_signals.hpp"

namespace cpc::client {
namespace {

[[noreturn]] void compute_from(std::size_t first, std::size_t count, std::chrono::seconds timeout,
                               const std::function<std::string(std::size_t)>& compute, int pipe) noexcept {
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGALRM, SIG_DFL);
    for (std::size_t index = first; index < count; ++index) {
        alarm(static_cast<unsigned>(timeout.count()));
        const std::string text = compute(index);
        if (write(pipe, text.c_str(), text.size() + 1) < 0) {
            break;
        }
    }
    _exit(0);
}

void read_results(int pipe, std::vector<std::string>& results) {
    constexpr int round_ms = 100;
    std::array<char, 4096> block{};
    for (pollfd polled = {pipe, POLLIN}; pipe >= 0 && !HeldSignals::stop_is_pending();) {
        if (poll(&polled, 1, round_ms) <= 0) {
            continue;
        }
        const ssize_t got = ::read(pipe, block.data(), block.size());
        if (got <= 0) {
            return;
        }
        for (const char byte : std::string_view(block.data(), got)) {
            byte == '\0' ? void(results.emplace_back()) : results.back().push_back(byte);
        }
    }
}

}  // namespace

std::vector<std::string> compute_in_child(std::size_t count, std::chrono::seconds timeout,
                                          const std::function<std::string(std::size_t)>& compute) {
    constexpr int max_failures = 3;
    std::vector<std::string> results;
    for (int failures = 0;
         failures < max_failures && results.size() < count && !HeldSignals::stop_is_pending(); ++failures) {
        std::array<int, 2> ends = {-1, -1};
        const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
        const Descriptor reader(ends[0]);
        Descriptor writer(ends[1]);
        const pid_t child = piped ? fork() : -1;
        if (child == 0) {
            compute_from(results.size(), count, timeout, compute, writer.get());
        }
        writer = Descriptor();
        results.emplace_back();
        read_results(reader.get(), results);
        // The last result is incomplete: the child ended before finishing it.
        results.back().clear();
        if (child > 0) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }
    results.resize(count);
    return results;
}

}  // namespace cpc::client
