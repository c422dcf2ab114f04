// What `cpc doctor` knows of a machine. Plain data, so that a test can declare any machine.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmu/trial.hpp"

namespace cpc::client {

/// What /proc and /sys say. A member is empty where its file cannot be read.
struct HostFacts {
    std::string kernel_release;
    bool btf = false;
    std::optional<int> paranoid;
    std::optional<int> nmi_watchdog;
    /// none, integrity or confidentiality
    std::string lockdown;
    std::size_t cpus = 0;

    // The rest are this process's own.
    std::optional<std::uint64_t> capabilities;
    bool user_namespace = false;
    bool seccomp_filter = false;
    /// The hard limit: cpcd raises the soft one by itself.
    std::optional<std::uint64_t> descriptor_limit;
};

/// The kernel's answer to one system call.
struct Outcome {
    int error = 0;
    /// By SIGSYS, which is what a seccomp filter does unless it is told to return an error.
    bool killed = false;

    bool succeeded() const { return error == 0 && !killed; }
};

struct CallFacts {
    /// A call with nonsense arguments. The kernel says EINVAL; a filter answers it as it does the real one.
    Outcome nonsense{.error = EINVAL};
    /// A call that needs what cpcd needs.
    Outcome real;
};

struct DaemonFacts {
    enum class State { absent, failing, reachable };
    State state = State::absent;
    /// libcpc's message, unless it is reachable.
    std::string error;
    std::string version;

    struct Event {
        std::string name;
        std::string state;
        std::string reason;

        bool counted() const { return state == "counting" || state == "scaled"; }
    };
    std::vector<Event> events;
};

struct Facts {
    HostFacts host;
    CallFacts perf;
    CallFacts bpf;
    Trial cycles;
    DaemonFacts daemon;
};

}  // namespace cpc::client
