#pragma once

#include <string>
#include <vector>

namespace cpc {

/// Copies all that can be read and checked of a damaged database into a new one, which takes its name. The
/// old files are renamed, and not changed. Throws Error, and then leaves them where they were.
void salvage(const std::string& file);

/// Completes a salvage that a crash has interrupted between its renames. Call it before the file is opened.
void finish_salvage(const std::string& file);

/// The names under which damaged databases lie beside `file`, the latest last.
std::vector<std::string> files_set_aside(const std::string& file);

/// Whether a database of that name, or its WAL, exists.
bool is_taken(const std::string& file);

}  // namespace cpc
