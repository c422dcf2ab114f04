#include "process/process_tree.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>

#include "base/file.hpp"
#include "base/text.hpp"
#include "render/output.hpp"

namespace cpc::client {
namespace {

sigset_t signals_to_hold() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
        // A blocked signal is queued even if it is ignored, which would undo nohup.
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&signals, signal);
        }
    }
    return signals;
}

}  // namespace

ProcessTree::ProcessTree(std::vector<std::string> command) : held_(signals_to_hold()) {
    const std::string operation = "run " + quote(command.front());
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (std::string& word : command) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);

    // The pipe closes at a successful exec, and carries errno after a failed one.
    std::array<int, 2> ends{};
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw Error::from_errno(operation);
    }
    const Descriptor reader(ends[0]);
    Descriptor writer(ends[1]);

    // With SIGCHLD ignored, the kernel would discard the exit status.
    struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &original_sigchld_);
    sigprocmask(SIG_BLOCK, &held_, &original_mask_);
    pid_ = fork();
    if (pid_ == 0) {
        restore_signals();
        execvp(argv.front(), argv.data());
        const int code = errno;
        [[maybe_unused]] const ssize_t written = write(writer.get(), &code, sizeof code);
        _exit(code == ENOENT ? 127 : 126);
    }
    int code = errno;
    if (pid_ < 0) {
        restore_signals();
        throw Error(operation, "", code);
    }
    writer = Descriptor();
    if (TEMP_FAILURE_RETRY(::read(reader.get(), &code, sizeof code)) == sizeof code) {
        exec_error_.emplace(operation, "", code,
                            code == ENOENT ? "Check its spelling, and PATH." : "Check that it is a program.");
    }
}

ProcessTree::~ProcessTree() {
    // A Ctrl-C that ended the command may still be pending here, and must not cost the report.
    const timespec no_wait{};
    while (sigtimedwait(&held_, nullptr, &no_wait) > 0) {
    }
    restore_signals();
}

void ProcessTree::restore_signals() const {
    sigaction(SIGCHLD, &original_sigchld_, nullptr);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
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

int ProcessTree::wait_for_command() {
    while (alive() && !status_) {
        siginfo_t info{};
        if (const int signal = sigwaitinfo(&held_, &info); signal > 0 && signal != SIGCHLD) {
            signalled_ = true;
            // The terminal's Ctrl-C and Ctrl-\ have reached the command already.
            if (info.si_code != SI_KERNEL || signal == SIGHUP) {
                kill(pid_, signal);
            }
        }
    }
    return status_.value_or(1);
}

void ProcessTree::wait_for_orphans() {
    using namespace std::chrono_literals;
    // Whoever ended the command with a signal wants the report now.
    if (signalled_ && status_ != 0) {
        return;
    }
    const auto tell_at = std::chrono::steady_clock::now() + 1s;
    const timespec slice = {0, std::chrono::nanoseconds(100ms).count()};
    for (bool told = false; alive();) {
        if (!told && std::chrono::steady_clock::now() >= tell_at) {
            tell_user(
                "waiting for the processes that the command left running; Ctrl-C or --no-wait reports at "
                "once.");
            told = true;
        }
        if (const int signal = sigtimedwait(&held_, nullptr, told ? nullptr : &slice);
            signal > 0 && signal != SIGCHLD) {
            return;
        }
    }
}

}  // namespace cpc::client
