#pragma once

#include <deque>
#include <set>

#include "profiling/sampling/perf_sampler.hpp"
#include "profiling/unwind/address_space.hpp"
#include "profiling/unwind/image_registry.hpp"

namespace cpc::client {

/// Tracks the name and code mappings of each process in a scope, from perf's fork, exec, mmap and exit
/// records. Those side-band records have their own rings, so that a flood of samples cannot displace them.
class ProcessTracker {
public:
    struct Process {
        std::string name;
        AddressSpace space;
        /// Empty once the process has exited.
        std::set<pid_t> threads;
    };

    /// Throws Error.
    ProcessTracker(const Scope& scope, const std::string& operation);

    std::vector<int> descriptors() const { return side_band_.descriptors(); }
    /// Applies the records up to `time_ns`.
    void advance_to(std::uint64_t time_ns);
    /// An unknown process is read from /proc.
    Process& at(pid_t pid);

    std::vector<std::string> notes() const;

private:
    void apply(RecordReader record, std::uint64_t time_ns);
    void map(pid_t pid, Process& process, const MappedCode& code);
    void read_proc(pid_t pid, Process& process);

    PerfSampler side_band_;
    ImageRegistry images_;
    std::unordered_map<pid_t, Process> processes_;
    /// Exit times and pids. A process is kept a little longer, since it is still sampled during teardown.
    std::deque<std::pair<std::uint64_t, pid_t>> ended_;
    std::uint64_t swept_ns_ = 0;
};

}  // namespace cpc::client
