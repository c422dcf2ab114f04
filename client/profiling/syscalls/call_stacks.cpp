#include "profiling/syscalls/call_stacks.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "profiling/syscalls/call_names.hpp"

namespace cpc::client {
namespace {

/// Converts a rule for the BPF program. Empty if cpc_frame_rule cannot express it.
std::optional<cpc_frame_rule> rule_for_bpf(const UnwindRule& rule) {
    if (rule.kind == UnwindRule::outermost) {
        return cpc_frame_rule{.last = 1};
    }
    const SavedRegister& return_address = rule.saved[0];
    const SavedRegister& frame = rule.saved[1];
    const bool in_link_register =
        arch::has_link_register &&
        return_address == SavedRegister{SavedRegister::in_register, arch::return_address};
    const bool simple = (rule.kind == UnwindRule::offset ||
                         (rule.kind == UnwindRule::frame_chain && !arch::has_link_register)) &&
                        (rule.base == arch::stack_pointer || rule.base == arch::frame_pointer) &&
                        (in_link_register || return_address.kind == SavedRegister::at_cfa) &&
                        (frame.kind == SavedRegister::same || frame.kind == SavedRegister::at_cfa);
    if (!simple) {
        return std::nullopt;
    }
    return cpc_frame_rule{rule.cfa_offset,  return_address.words,
                          frame.words,      rule.base == arch::frame_pointer,
                          in_link_register, frame.kind == SavedRegister::at_cfa};
}

}  // namespace

CallStacks::CallStacks(const Scope& scope, const Maps& maps)
    : maps_(maps), processes_(scope, "follow the processes' code"), ring_(nullptr, ring_buffer__free) {
    const auto on_record = [](void* context, void* data, std::size_t size) {
        auto& stacks = *static_cast<CallStacks*>(context);
        const RecordReader record({static_cast<const std::byte*>(data), size});
        stacks.take(record);
        // Stop at records newer than this drain, or a target that keeps the ring full would block Ctrl-C.
        return RecordReader(record).take<cpc_stack_head>().time_ns > stacks.drain_start_ns_ ? -EAGAIN : 0;
    };
    ring_.reset(ring_buffer__new(maps.new_stacks, on_record, this, nullptr));
    if (!ring_) {
        throw Error::from_errno("map the ring of stacks");
    }
}

std::vector<int> CallStacks::descriptors() const {
    std::vector<int> all = processes_.descriptors();
    all.push_back(maps_.new_stacks);
    return all;
}

void CallStacks::drain() {
    drain_start_ns_ = monotonic_ns();
    ring_buffer__consume(ring_.get());
    processes_.advance_to(drain_start_ns_);
}

void CallStacks::take(RecordReader record) {
    const auto head = record.take<cpc_stack_head>();
    processes_.advance_to(head.time_ns);
    ProcessTracker::Process& process = processes_.at(static_cast<pid_t>(head.pid));
    const StackEnd end = unwinder_.unwind(process.space, Registers::from(head.registers, arch::pt_regs_order),
                                          record.bytes(CPC_STACK_BYTES), CPC_STACK_FRAMES, frames_);
    upload_rules(head.space);
    const StackTable::Id stack = table_.callee(table_.user_stack(procedures_, process.name, frames_, end),
                                               procedures_.pseudo_frame("[" + call_name(head.slot) + "]"));
    table_.add(stack, {1, 1});
    if (head.remembered != 0) {
        by_fingerprint_[head.fingerprint] = stack;
    }
}

void CallStacks::upload_rules(std::uint64_t space) {
    for (const StackFrame& frame : frames_) {
        const auto rule = rule_for_bpf(frame.rule);
        if (rule && uploaded_rules_.size() < CPC_MAP_ENTRIES &&
            uploaded_rules_.emplace(space, frame.program_counter).second) {
            const cpc_code_address code = {space, frame.program_counter};
            bpf_map_update_elem(maps_.rules, &code, &*rule, BPF_ANY);
        }
    }
}

void CallStacks::finish() {
    drain();
    for (const auto& [fingerprint, stack] : by_fingerprint_) {
        std::uint64_t repeats = 0;
        bpf_map_lookup_elem(maps_.repeats, &fingerprint, &repeats);
        table_.add(stack, {repeats, repeats});
    }
}

}  // namespace cpc::client
