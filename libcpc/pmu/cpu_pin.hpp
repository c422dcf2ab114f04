#pragma once

#include <sched.h>
#include <unistd.h>

#include "pmu/topology.hpp"

namespace cpc {

/// Confines the thread that made it to a CPU, and gives the thread its own CPUs back at the end.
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

    /// For when the thread has exited, so that its id may be another's, or has a new id after fork.
    void pass_to(pid_t tid) { tid_ = tid; }

private:
    pid_t tid_ = gettid();
    CpuMask allowed_{};
};

}  // namespace cpc
