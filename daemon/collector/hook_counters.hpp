#pragma once

#include <cstdint>
#include <string>

#include "base/ids.hpp"
#include "bpf/records.h"

namespace cpc {

/// The part of the hook that holds each CPU's counters. Tests replace it with a fake.
class HookCounters {
public:
    virtual ~HookCounters() = default;

    virtual cpc_cpu& cpu(Cpu cpu) const = 0;
    /// Books the running slice on `cpu`, applies `wanted` and starts `epoch`. False if the CPU is offline.
    virtual bool flush(Cpu cpu, std::uint64_t epoch) = 0;
    /// Gives the hook a perf descriptor; -1 removes the present one. The event must not be active.
    virtual void set_counter(Cpu cpu, std::uint32_t event, int fd) = 0;
    /// Why this kernel cannot give a built-in quantity now. Empty if it can.
    virtual std::string why_absent(std::size_t column) const = 0;
};

}  // namespace cpc
