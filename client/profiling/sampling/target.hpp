// What `cpc profile` and `cpc syscalls` look at.
#pragma once

#include <sys/types.h>

#include "cli/command.hpp"

namespace cpc::client {

struct Target {
    // At most one of these three. With none, it is the whole machine.
    std::vector<std::string> command;
    std::optional<pid_t> pid;
    std::optional<std::string> cgroup;

    // These narrow it.
    std::optional<pid_t> tid;
    std::optional<std::string> name;

    bool all = false;
    std::optional<Duration> duration;
};

Options target_options();
/// `verb` is the command's name. Throws Error at wrong usage.
Target target_of(const Arguments& arguments, const std::string& verb);

/// Where in the kernel to look. With no member set, everywhere.
struct Scope {
    /// With the processes that they start from now on.
    std::vector<pid_t> processes;
    /// The one process has yet to exec, and nothing before that is wanted.
    bool from_exec = false;
    std::optional<std::string> cgroup_folder;
};

/// For a target that is no command. Throws Error if it does not exist.
Scope scope_of(const Target& target);

/// What a scope has now. The whole machine's threads are not listed.
std::vector<pid_t> threads_in(const Scope& scope);
std::vector<pid_t> processes_in(const Scope& scope);

}  // namespace cpc::client
