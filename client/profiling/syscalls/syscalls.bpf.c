// Counts and times system calls. The filters are constants, so those that are not set cost nothing.
#include "stacks.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 own_pid;
const volatile __u32 wanted_tid;
const volatile __u8 by_process, by_cgroup, by_name, with_stacks;
const volatile __u64 wanted_name[2], name_mask[2];
const volatile __u8 wanted_calls[CPC_CALL_SLOTS];
// rt_sigreturn returns a register of the interrupted code, which must not be taken for an error.
const volatile __u32 sigreturn_slot;

__u32 phase;
__u64 missed_processes;

struct call_in_progress {
    __u64 start_ns;  // 0 if the task is not in a system call
    __u32 slot;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, CPC_CALL_SLOTS);
    __type(key, __u32);
    __type(value, struct cpc_call_counts);
} call_counts SEC(".maps");

// Keyed by the task's address, since an exec may change its tid.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CPC_MAP_ENTRIES);
    __type(key, __u64);
    __type(value, struct call_in_progress);
} in_progress SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CPC_MAP_ENTRIES);
    __type(key, __u32);
    __type(value, __u32);
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} wanted_cgroup SEC(".maps");

// A task's tid in cpc's pid namespace.
static __always_inline __u32 tid_of(struct task_struct* task) {
    __u32 seen = 0;
    __u32 local;
    __u32 local_namespace;
    if (loaders_namespace == 0) {
        return BPF_CORE_READ(task, pid);
    }
    read_numbers(BPF_CORE_READ(task, thread_pid), &seen, &local, &local_namespace);
    return seen;
}

static __always_inline __u32 pid_of(struct task_struct* task) {
    return tid_of(BPF_CORE_READ(task, group_leader));
}

static __always_inline __u32 current_pid(void) {
    return loaders_namespace == 0 ? bpf_get_current_pid_tgid() >> 32 : pid_of((void*)bpf_get_current_task());
}

static __always_inline int is_wanted(__u32 pid) {
    if (by_process) {
        const __u32* wanted = bpf_map_lookup_elem(&processes, &pid);
        if (wanted == 0 || *wanted != CPC_WANTED_NOW) {
            return 0;
        }
    }
    if (by_cgroup && bpf_current_task_under_cgroup(&wanted_cgroup, 0) != 1) {
        return 0;
    }
    if (wanted_tid != 0 && tid_of((void*)bpf_get_current_task()) != wanted_tid) {
        return 0;
    }
    if (by_name) {
        struct task_struct* task = (void*)bpf_get_current_task();
        struct task_struct* leader = BPF_CORE_READ(task, group_leader);
        __u64 name[2];
        bpf_probe_read_kernel(name, sizeof(name), leader->comm);
        return (name[0] & name_mask[0]) == wanted_name[0] && (name[1] & name_mask[1]) == wanted_name[1];
    }
    return 1;
}

// A 32-bit program numbers its system calls differently.
static __always_inline int is_32_bit(struct pt_regs* registers) {
#ifdef CPC_FOR_AARCH64
    return (registers->pstate & 0x10) != 0;
#else
    return (__u16)registers->cs == 0x23;
#endif
}

static __always_inline __u32 bucket_of(__u64 ns) {
    __u32 bucket = 0;
#pragma unroll
    for (__u32 shift = 32; shift != 0; shift /= 2) {
        if (ns >> shift != 0) {
            ns >>= shift;
            bucket += shift;
        }
    }
    return bucket < CPC_BUCKETS ? bucket : CPC_BUCKETS - 1;
}

SEC("tp_btf/sys_enter")
int cpc_sys_enter(__u64* arguments) {
    struct pt_regs* registers = (void*)arguments[0];
    __u64 number = is_32_bit(registers)             ? CPC_32_BIT_CALLS
                   : arguments[1] < CPC_NAMED_CALLS ? arguments[1]
                                                    : CPC_OTHER_CALLS;
    barrier_var(number);
    const __u32 phase_now = phase;
    if (number >= CPC_CALL_SLOTS || phase_now == CPC_PHASE_OFF ||
        (phase_now == CPC_PHASE_COUNTING && !wanted_calls[number])) {
        return 0;
    }
    const __u32 pid = current_pid();
    const int wanted = is_wanted(pid);
    if (phase_now == CPC_PHASE_COUNTING ? !wanted || pid == own_pid : pid != own_pid) {
        return 0;
    }

    const __u32 slot = number;
    struct cpc_call_counts* counts = bpf_map_lookup_elem(&call_counts, &slot);
    if (counts == 0) {
        return 0;
    }
    counts->calls += 1;
    if (with_stacks && phase_now == CPC_PHASE_COUNTING && slot != CPC_32_BIT_CALLS) {
        const __u64 before_ns = bpf_ktime_get_ns();
        count_stack(registers, pid, slot, before_ns);
        counts->stack_ns += bpf_ktime_get_ns() - before_ns;
    }
    const __u64 task = bpf_get_current_task();
    struct call_in_progress* call = bpf_map_lookup_elem(&in_progress, &task);
    if (call == 0) {
        const struct call_in_progress none = {};
        bpf_map_update_elem(&in_progress, &task, &none, BPF_NOEXIST);
        call = bpf_map_lookup_elem(&in_progress, &task);
    }
    if (call != 0) {
        call->slot = slot;
        call->start_ns = bpf_ktime_get_ns();
    }
    return 0;
}

SEC("tp_btf/sys_exit")
int cpc_sys_exit(__u64* arguments) {
    const __u64 task = bpf_get_current_task();
    struct call_in_progress* call = bpf_map_lookup_elem(&in_progress, &task);
    if (call == 0 || call->start_ns == 0) {
        return 0;
    }
    const __s64 took_ns = bpf_ktime_get_ns() - call->start_ns;
    call->start_ns = 0;
    struct cpc_call_counts* counts = bpf_map_lookup_elem(&call_counts, &call->slot);
    // The clock may step back by a few nanoseconds while the kernel adjusts it.
    const __u64 ns = took_ns > 0 ? took_ns : 0;
    __u64 bucket = bucket_of(ns);
    barrier_var(bucket);
    if (counts != 0 && phase != CPC_PHASE_OFF && bucket < CPC_BUCKETS) {
        counts->total_ns += ns;
        counts->errors += arguments[1] >= (__u64)-4095 && call->slot != sigreturn_slot;
        counts->buckets[bucket] += 1;
    }
    return 0;
}

SEC("tp_btf/sched_process_fork")
int cpc_trace_fork(__u64* arguments) {
    const __u32 parent = current_pid();
    const __u32 wanted = CPC_WANTED_NOW;
    if (by_process && bpf_map_lookup_elem(&processes, &parent) != 0) {
        const __u32 child = pid_of((void*)arguments[1]);
        if (child != parent && bpf_map_update_elem(&processes, &child, &wanted, BPF_ANY) != 0) {
            __sync_fetch_and_add(&missed_processes, 1);
        }
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int cpc_trace_exec(void) {
    const __u32 pid = current_pid();
    __u32* wanted = bpf_map_lookup_elem(&processes, &pid);
    if (wanted != 0) {
        *wanted = CPC_WANTED_NOW;
    }
    return 0;
}

SEC("tp_btf/sched_process_exit")
int cpc_trace_exit(void) {
    struct task_struct* task = (void*)bpf_get_current_task();
    bpf_map_delete_elem(&in_progress, &task);
    if (by_process && BPF_CORE_READ(task, signal, live.counter) == 0) {
        const __u32 pid = current_pid();
        bpf_map_delete_elem(&processes, &pid);
    }
    return 0;
}
