#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel/types.h"

#define MAX_NAMESPACE_DEPTH 32

// The pid namespace of the process that loads the program; 0 for the initial one.
const volatile __u32 loaders_namespace;

// Reads a task's id in its innermost namespace, and into `seen` its id in a nested loader's namespace.
static __noinline void read_numbers(struct pid* pid, __u32* seen, __u32* local, __u32* local_namespace) {
    const __u32 depth = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level <= MAX_NAMESPACE_DEPTH && level <= depth; ++level) {
        struct upid* number = (void*)pid->numbers + level * bpf_core_type_size(struct upid);
        *local = BPF_CORE_READ(number, nr);
        *local_namespace = BPF_CORE_READ(number, ns, ns.inum);
        // A task that has been reaped has no `pid` left, and all of it reads as 0.
        if (loaders_namespace != 0 && *local_namespace == loaders_namespace) {
            *seen = *local;
        }
    }
}
