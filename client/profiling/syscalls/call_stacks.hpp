#pragma once

#include "profiling/sampling/process_tracker.hpp"
#include "profiling/syscalls/bpf_shared.h"
#include "profiling/unwind/stack_table.hpp"

struct ring_buffer;

namespace cpc::client {

/// Unwinds each new stack that the BPF program sends, and uploads the unwind rules that it used. The
/// innermost frame of a stack is the system call. bpf_shared.h has the theory.
class CallStacks {
public:
    /// The descriptors of the BPF maps of these names.
    struct Maps {
        int new_stacks;
        int repeats;
        int rules;
    };

    /// Throws Error.
    CallStacks(const Scope& scope, const Maps& maps);

    std::vector<int> descriptors() const;
    void drain();
    /// Adds the repeats that the BPF program has counted. The program must have been stopped.
    void finish();

    const Procedures& procedures() const { return procedures_; }
    const StackTable& table() const { return table_; }
    std::vector<std::string> notes() const { return processes_.notes(); }

private:
    void take(RecordReader record);
    void upload_rules(std::uint64_t space);

    Maps maps_;
    ProcessTracker processes_;
    Procedures procedures_;
    Unwinder unwinder_{procedures_, default_cache_size};
    StackTable table_;
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
    std::uint64_t drain_start_ns_ = 0;
    std::vector<StackFrame> frames_;
    std::unordered_map<std::uint64_t, StackTable::Id> by_fingerprint_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> uploaded_rules_;
};

}  // namespace cpc::client
