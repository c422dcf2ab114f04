#pragma once

#include <cstdint>

#include "base/ids.hpp"
#include "bpf/records.h"

namespace cpc {

/// The hook's side of the counters. Tests put a made-up one in its place.
class HookCounters {
public:
    virtual ~HookCounters() = default;

    virtual cpc_cpu& cpu(Cpu cpu) const = 0;
    /// Charges the thread that runs on `cpu`, applies its `wanted` and starts `epoch` there. False if the CPU
    /// is offline.
    virtual bool flush(Cpu cpu, std::uint64_t epoch) = 0;
    /// Hands over a perf descriptor, or with -1 takes back the one that is there. The event must not be
    /// active.
    virtual void set_counter(Cpu cpu, std::uint32_t event, int fd) = 0;
};

}  // namespace cpc
