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

[[noreturn]] void answer_from(std::size_t first, std::size_t count, std::chrono::seconds patience,
                              const std::function<std::string(std::size_t)>& answer, int pipe) noexcept {
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGALRM, SIG_DFL);
    for (std::size_t index = first; index < count; ++index) {
        alarm(static_cast<unsigned>(patience.count()));
        const std::string text = answer(index);
        if (write(pipe, text.c_str(), text.size() + 1) < 0) {
            break;
        }
    }
    _exit(0);
}

void read_answers(int pipe, std::vector<std::string>& answers) {
    constexpr int round_ms = 100;
    std::array<char, 4096> block{};
    for (pollfd watched = {pipe, POLLIN}; pipe >= 0 && !HeldSignals::stop_is_pending();) {
        if (poll(&watched, 1, round_ms) <= 0) {
            continue;
        }
        const ssize_t got = ::read(pipe, block.data(), block.size());
        if (got <= 0) {
            return;
        }
        for (const char byte : std::string_view(block.data(), got)) {
            byte == '\0' ? void(answers.emplace_back()) : answers.back().push_back(byte);
        }
    }
}

}  // namespace

std::vector<std::string> answers_in_isolation(std::size_t count, std::chrono::seconds patience,
                                              const std::function<std::string(std::size_t)>& answer) {
    constexpr int most_failures = 3;
    std::vector<std::string> answers;
    for (int failures = 0;
         failures < most_failures && answers.size() < count && !HeldSignals::stop_is_pending(); ++failures) {
        std::array<int, 2> ends = {-1, -1};
        const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
        const Descriptor reader(ends[0]);
        Descriptor writer(ends[1]);
        const pid_t child = piped ? fork() : -1;
        if (child == 0) {
            answer_from(answers.size(), count, patience, answer, writer.get());
        }
        writer = Descriptor();
        answers.emplace_back();
        read_answers(reader.get(), answers);
        // The last result is incomplete: the child ended before finishing it.
        answers.back().clear();
        if (child > 0) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }
    answers.resize(count);
    return answers;
}

}  // namespace cpc::client
