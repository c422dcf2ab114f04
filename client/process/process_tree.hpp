#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace cpc::client {

/// A command, and the orphans that it leaves, which become this process's children. The command gets the
/// descriptors, signal mask and dispositions that this process had. While the object lives, the signals that
/// would end this process are held back and dealt with in the waits.
class ProcessTree {
public:
    /// Starts the command, looking for it in PATH.
    explicit ProcessTree(std::vector<std::string> command);
    ProcessTree(const ProcessTree&) = delete;
    ProcessTree& operator=(const ProcessTree&) = delete;
    ~ProcessTree();

    pid_t pid() const { return pid_; }
    /// Why the command could not be run. It then ends with 127 if it was not found, else with 126.
    const std::optional<Error>& exec_error() const { return exec_error_; }

    /// The command's exit status, or 128 plus its signal. Signals sent to this process are passed on to it.
    int wait_for_command();

    /// Waits until the orphans have ended or a signal comes; tells the user if that takes over a second.
    void wait_for_orphans();

    /// Whether any process of the tree is still there.
    bool alive();

private:
    void restore_signals() const;

    sigset_t held_{};
    sigset_t original_mask_{};
    struct sigaction original_sigchld_ {};
    pid_t pid_ = 0;
    std::optional<Error> exec_error_;
    std::optional<int> status_;
    bool signalled_ = false;
};

}  // namespace cpc::client
