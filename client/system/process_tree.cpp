#include "system/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>

#include "base/file.hpp"
#include "base/text.hpp"
#include "output/output.hpp"

namespace cpc::client {

ProcessTree::ProcessTree(std::vector<std::string> command, const std::function<void(pid_t)>& before_exec) {
    const std::string operation = "run " + quote(command.front());
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (std::string& word : command) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);

    // The child waits for a go-ahead. Its socket closes if exec succeeds, and carries errno if exec fails.
    std::array<int, 2> ends{};
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw Error::from_errno(operation);
    }
    const Descriptor own_end(ends[0]);
    Descriptor childs_end(ends[1]);

    int code = 0;
    pid_ = fork();
    if (pid_ == 0) {
        close(own_end.get());
        signals_.restore();
        if (TEMP_FAILURE_RETRY(::read(childs_end.get(), &code, sizeof code)) == sizeof code) {
            execvp(argv.front(), argv.data());
            code = errno;
            send(childs_end.get(), &code, sizeof code, MSG_NOSIGNAL);
        }
        _exit(code == ENOENT ? 127 : 126);
    }
    if (pid_ < 0) {
        throw Error::from_errno(operation);
    }
    childs_end = Descriptor();
    if (before_exec) {
        before_exec(pid_);
    }
    send(own_end.get(), &code, sizeof code, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(::read(own_end.get(), &code, sizeof code)) == sizeof code) {
        exec_error_.emplace(operation, "", code,
                            code == ENOENT ? "Check its spelling, and PATH." : "Check that it is a program.");
    }
}

bool ProcessTree::alive() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (ended == pid_ && !status_) {
            status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
    return ended == 0;
}

std::optional<int> ProcessTree::command_status() {
    return alive() ? status_ : status_.value_or(1);
}

std::optional<int> ProcessTree::pass_on_signal(std::optional<Duration> wait) {
    const auto signal = signals_.take(wait);
    if (!signal) {
        return std::nullopt;
    }
    signalled_ = true;
    // The terminal's Ctrl-C and Ctrl-\ have reached the command already.
    if (!status_ && (signal->si_code != SI_KERNEL || signal->si_signo == SIGHUP)) {
        kill(pid_, signal->si_signo);
    }
    return signal->si_signo;
}

int ProcessTree::wait_for_command() {
    for (;; pass_on_signal(std::nullopt)) {
        if (const auto status = command_status()) {
            return *status;
        }
    }
}

void ProcessTree::wait_for_orphans() {
    using namespace std::chrono_literals;
    // Whoever ended the command with a signal wants the report now.
    if (signalled_ && status_ != 0) {
        return;
    }
    const auto tell_at = std::chrono::steady_clock::now() + 1s;
    for (bool told = false; alive();) {
        if (!told && std::chrono::steady_clock::now() >= tell_at) {
            tell_user(
                "waiting for the processes that the command left running; Ctrl-C or --no-wait reports at "
                "once.");
            told = true;
        }
        if (signals_.take(told ? std::nullopt : std::optional<Duration>(100ms))) {
            return;
        }
    }
}

}  // namespace cpc::client
