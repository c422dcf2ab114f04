#pragma once

#include "profiling/profile/stack_report.hpp"

namespace cpc::client {

/// A self-contained HTML page.
std::string flame_graph(const NamedStacks& stacks, const std::vector<std::string>& heading,
                        const std::vector<std::string>& notes);

}  // namespace cpc::client
