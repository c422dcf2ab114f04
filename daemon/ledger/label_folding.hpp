#pragma once

#include <span>

#include "model/workload_keys.hpp"

namespace cpc {

/// Some work of one user in one cgroup.
struct LabelledWork {
    SharedText labels;
    Count cpu_ns = 0;
};

/// Gives up values of labels until each namespace has at most `most_sets` different sets of labels. The key
/// with the most values loses its least busy ones first, so a label that changes with every job costs a label
/// of teams nothing, and no namespace costs another anything. With 0, all labels go.
void limit_label_sets(std::span<LabelledWork> work, std::size_t most_sets);

}  // namespace cpc
