#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace cpc::client {

/// Calls `answer` for 0 up to `count` in a child process. An answer has no NUL. It is empty where the call
/// crashed or took longer than `patience`, and after the third such failure all the rest are. So are they
/// once a held signal asks to stop.
std::vector<std::string> answers_in_isolation(std::size_t count, std::chrono::seconds patience,
                                              const std::function<std::string(std::size_t)>& answer);

}  // namespace cpc::client
