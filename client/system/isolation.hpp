#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace cpc::client {

/// Returns compute(0) to compute(count - 1), run in a child process. A result must contain no NUL. A call
/// that crashes or exceeds `timeout` gives an empty result. After three such failures, or once a stop signal
/// is pending (see HeldSignals), the remaining results are empty too.
std::vector<std::string> compute_in_child(std::size_t count, std::chrono::seconds timeout,
                                          const std::function<std::string(std::size_t)>& compute);

}  // namespace cpc::client
