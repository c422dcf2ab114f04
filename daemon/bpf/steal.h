// Reads the time for which a hypervisor has kept a CPU waiting.
#pragma once

#include "maps.h"

// From a CPU's run queue to its copy of `steal_time`, which KVM on x86 updates whenever it resumes the CPU.
// Both are per-CPU variables, whose own addresses take a kernel with all symbols. 0 if there is none.
const volatile __s64 steal_offset;

static __always_inline __u64 word_at(__u64 address) {
    __u64 word;
    bpf_probe_read_kernel(&word, sizeof(word), (void*)address);
    return word;
}

// Programs may call bpf_rdonly_cast, which Linux has from 6.2. The verifier replaces the call with a move.
const volatile __u32 can_cast;

// The loader puts that function in this one's place. libbpf would look for an extern that the kernel lacks in
// the modules, which takes CAP_SYS_ADMIN, and Linux 5.13 to 5.15 refuse an unknown one even in dead code.
static void* (*const cast_placeholder)(void* address, __u32 type_id) = (void*)CPC_CAST_PLACEHOLDER;

// Any of the kernel's types would do that begins with a word.
struct timespec64 {
    __s64 tv_sec;
};

// As word_at, but by one load in place of a helper's calls.
static __always_inline __u64 cast_word_at(__u64 address) {
    const struct timespec64* word =
        cast_placeholder((void*)address, bpf_core_type_id_kernel(struct timespec64));
    return word->tv_sec;
}

// Under other hypervisors there is only the scheduler's copy, which moves at ticks. The address is 0 for as
// long as no time has been stolen.
static __always_inline void find_steal_clock(struct cpc_cpu* cpu) {
    struct rq* queue = (void*)cpu->run_queue;
    if (queue == 0 || cpu->steal_address != 0) {
        return;
    }
    __u64 address = cpu->run_queue + steal_offset;
    if (steal_offset == 0 || word_at(address) == 0) {
        if (!bpf_core_field_exists(queue->prev_steal_time)) {
            return;
        }
        address = cpu->run_queue + bpf_core_field_offset(queue->prev_steal_time);
    }
    cpu->steal_booked_ns = word_at(address);
    cpu->steal_address = cpu->steal_booked_ns != 0 ? address : 0;
}

// What a slice has no room for is left for the next, so that the sum is right.
static __always_inline __u64 take_steal_time(struct cpc_cpu* cpu, __u64 slice_ns, int switching) {
    if (cpu->steal_address == 0) {
        return 0;
    }
    const __u64 stolen_ns =
        switching && can_cast ? cast_word_at(cpu->steal_address) : word_at(cpu->steal_address);
    if (stolen_ns == cpu->steal_booked_ns) {
        return 0;
    }
    const __u64 gain_ns = lesser(gain_over(stolen_ns, cpu->steal_booked_ns), slice_ns);
    // The clock may leap either way when the virtual machine is moved or restored.
    const __u64 left_ns = gain_over(stolen_ns, cpu->steal_booked_ns + gain_ns);
    cpu->steal_booked_ns = stolen_ns - lesser(left_ns, LONGEST_TICK_NS);
    return gain_ns;
}
