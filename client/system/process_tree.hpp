#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "system/held_signals.hpp"

namespace cpc::client {

/// Runs a command, and adopts the orphans that it leaves. The command inherits this process's original
/// descriptors, signal mask and dispositions. While the object lives, stop signals are blocked (see
/// HeldSignals), and the functions that wait handle them.
class ProcessTree {
public:
    /// Starts the command, looking for it in PATH. If `before_exec` throws, the command is not run.
    explicit ProcessTree(std::vector<std::string> command,
                         const std::function<void(pid_t)>& before_exec = {});

    pid_t pid() const { return pid_; }
    /// Why the command could not be run. Its status is then 127 if it was not found, else 126.
    const std::optional<Error>& exec_error() const { return exec_error_; }

    /// The command's exit status, or 128 plus its signal. Signals sent to this process are passed on to it.
    int wait_for_command();
    /// The two steps of `wait_for_command`, for a caller with its own loop.
    std::optional<int> command_status();
    std::optional<int> pass_on_signal(std::optional<Duration> wait);

    /// Waits until the orphans have ended or a signal comes; tells the user if that takes over a second.
    void wait_for_orphans();

    /// Whether any process of the tree is still there.
    bool alive();

private:
    HeldSignals signals_;
    pid_t pid_ = 0;
    std::optional<Error> exec_error_;
    std::optional<int> status_;
    bool signalled_ = false;
};

}  // namespace cpc::client
