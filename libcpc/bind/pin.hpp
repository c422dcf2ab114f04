#pragma once

#include <sched.h>
#include <unistd.h>

#include <string>

#include "bind/failure.hpp"
#include "pmu/topology.hpp"

namespace cpc::bind {

/// Confines the thread that made it to a CPU, and gives the thread its own CPUs back at the end.
class Pin {
public:
    static constexpr pid_t nobody = -1;

    Pin() { sched_getaffinity(0, sizeof allowed_, allowed_.data()); }
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin() {
        if (tid_ != nobody) {
            sched_setaffinity(tid_, sizeof allowed_, allowed_.data());
        }
    }

    void move_to(int cpu) const {
        CpuMask one{};
        CPU_SET_S(cpu, sizeof one, one.data());
        if (sched_setaffinity(tid_, sizeof one, one.data()) != 0) {
            throw Refusal(CPC_PBIND_FAILED, Error::from_errno("pin the thread to CPU " + std::to_string(cpu),
                                                              "The CPU must be in its cpuset."));
        }
    }

    /// For when the thread has exited, so that its id may be another's, or has a new id after fork.
    void pass_to(pid_t tid) { tid_ = tid; }

private:
    pid_t tid_ = gettid();
    CpuMask allowed_{};
};

}  // namespace cpc::bind
