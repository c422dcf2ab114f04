// What the hook must be told of the kernel before it is loaded.
#pragma once

#include <cstdint>

namespace cpc {

/// Whether the cpu controller is in a hierarchy of cgroup v1.
bool cpu_controller_is_on_v1();

/// With PREEMPT_RT, softirqs run in threads and can be preempted.
bool kernel_is_realtime();

/// The distance from a CPU's run queue to its `steal_time`, by the kernel's BTF. 0 if it lacks either.
std::int64_t find_steal_offset();

}  // namespace cpc
