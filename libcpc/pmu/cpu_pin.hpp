#pragma once

#include <sched.h>
#include <unistd.h>

#include "pmu/topology.hpp"

namespace cpc {

/// Pins the thread that created it to a CPU. The destructor restores the thread's affinity.
class CpuPin {
public:
    static constexpr pid_t nobody = -1;

    CpuPin() { sched_getaffinity(0, sizeof allowed_, allowed_.data()); }
    CpuPin(const CpuPin&) = delete;
    CpuPin& operator=(const CpuPin&) = delete;
    ~CpuPin() {
        if (tid_ != nobody) {
            sched_setaffinity(tid_, sizeof allowed_, allowed_.data());
        }
    }

    /// True if `cpu` is among the thread's original CPUs.
    bool was_allowed(Cpu cpu) const { return CPU_ISSET_S(raw(cpu), sizeof allowed_, allowed_.data()); }

    /// False, with errno set, if the kernel refuses.
    bool move_to(Cpu cpu) const {
        CpuMask one{};
        CPU_SET_S(raw(cpu), sizeof one, one.data());
        return sched_setaffinity(tid_, sizeof one, one.data()) == 0;
    }

    /// Changes the thread to restore: to the new tid after a fork, or to `nobody` once the thread has exited.
    void pass_to(pid_t tid) { tid_ = tid; }

private:
    pid_t tid_ = gettid();
    CpuMask allowed_{};
};

}  // namespace cpc
