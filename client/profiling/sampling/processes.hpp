#pragma once

#include <deque>
#include <set>

#include "profiling/sampling/tap.hpp"
#include "profiling/unwind/address_space.hpp"
#include "profiling/unwind/images.hpp"

namespace cpc::client {

/// The names and the code of a scope's processes, as they were at a given moment. The kernel's news of them
/// has rings of its own, so that a flood of samples cannot push it out.
class Processes {
public:
    struct Process {
        std::string name;
        AddressSpace space;
        /// Empty once it has ended.
        std::set<pid_t> threads;
    };

    /// Throws Error.
    Processes(const Scope& scope, const std::string& operation);

    std::vector<int> descriptors() const { return tap_.descriptors(); }
    /// Takes in what happened up to then.
    void advance_to(std::uint64_t time_ns);
    /// One that has not been heard of is read from /proc.
    Process& at(pid_t pid);

    std::vector<std::string> notes() const;

private:
    void apply(RecordReader record, std::uint64_t time_ns);
    void map(pid_t pid, Process& process, const MappedCode& code);
    void read_proc(pid_t pid, Process& process);

    Tap tap_;
    Images images_;
    std::unordered_map<pid_t, Process> processes_;
    /// With the time. The kernel still works for a process a little after its end.
    std::deque<std::pair<std::uint64_t, pid_t>> ended_;
    std::uint64_t swept_ns_ = 0;
};

}  // namespace cpc::client
