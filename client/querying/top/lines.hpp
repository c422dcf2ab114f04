#pragma once

#include <string>
#include <vector>

#include "querying/top/frame.hpp"
#include "querying/top/settings.hpp"

namespace cpc::client::top {

/// A line of the table.
struct Line {
    std::string key;  ///< identifies the line across frames
    std::string title;
    Entry entry;
    std::size_t exited_tasks = 0;  ///< how many the line sums
    std::vector<Line> threads;     ///< of a process
};

/// Groups a frame's entries by the key `by`. The entries are threads, or are grouped that way already. By
/// thread or process, exited tasks become one line for each user and command.
std::vector<Line> group(const Frame& frame, std::string_view by);

/// Gives lines of cgroups their short names.
void name_cgroups(std::vector<Line>& lines);

/// The user's name, or the number if the uid is a container's.
std::string user_text(const Entry& entry);

/// The key of the line that a live entry goes to.
std::string key_of(const Entry& entry, std::string_view by);

/// Gives each process among `lines` its threads from `threads`.
void attach_threads(std::vector<Line>& lines, const Frame& threads);

/// Whether `search` is within the name of the entry's unit, pod or the like, or, if it has a slash, within
/// its cgroup.
bool matches_workload(const Entry& entry, const std::string& search);

/// Whether the line or one of its threads has `search` within its name or workload, in either case, or as its
/// user or id. For the names of tasks and commands, `search` is cut as the kernel cuts those.
bool matches(const Line& line, const std::string& search);

}  // namespace cpc::client::top
