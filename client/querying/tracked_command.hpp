#pragma once

#include <functional>
#include <string>
#include <vector>

#include "querying/session/session.hpp"
#include "system/process_tree.hpp"

namespace cpc::client {

/// How a command's run went.
struct CommandEnd {
    int status = 0;
    bool ran = false;
    /// Whether this process was asked to stop meanwhile.
    bool signalled = false;
    /// Set where orphans live on: then only this process's rows can be expected to have exited.
    std::optional<pid_t> only_ended;
    Span period;
    Duration wall_time{};
    rusage usage{};
};

/// Tells the user if the command cannot be run.
CommandEnd run_command_to_end(const std::vector<std::string>& command, bool wait_for_orphans,
                              const ProcessTree::Streams& streams = ProcessTree::own_streams);

/// A row for each thread of a command that ran while the session tracked this process's descendants. It waits
/// until their counts are final, or else adds a note.
Table final_descendants(Session& session, const CommandEnd& end);

/// Calls `report` if the command ran. Returns the command's status, or 1 if only the report failed.
int status_after(const CommandEnd& end, const std::function<void()>& report);

}  // namespace cpc::client
