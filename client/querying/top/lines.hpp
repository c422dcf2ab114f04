#pragma once

#include <string>
#include <vector>

#include "querying/top/frame.hpp"
#include "querying/top/settings.hpp"

namespace cpc::client::top {

/// A line of the table.
struct Line {
    std::string key;  ///< the same from frame to frame
    std::string title;
    Entry entry;
    std::size_t gone = 0;       ///< how many exited tasks the line sums
    std::vector<Line> threads;  ///< of a process
};

/// Sums a frame's entries, which are threads or already have the key `by`. Tasks that have exited become one
/// line for each command.
std::vector<Line> group(const Frame& frame, std::string_view by);

/// The key of the line that a live entry goes to.
std::string key_of(const Entry& entry, std::string_view by);

/// Gives each process among `lines` its threads from `threads`.
void attach_threads(std::vector<Line>& lines, const Frame& threads);

/// Whether the line, or one of its threads, has `search` in its name, user or ids, in either case.
bool matches(const Line& line, const std::string& search);

}  // namespace cpc::client::top
