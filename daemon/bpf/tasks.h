// Reads a task's ids, owner and cgroup. Any task pointer here may be untyped, as it is in the flush.
#pragma once

#include "maps.h"

#define AUXV_WORDS 44

// The cpu controller is in a hierarchy of cgroup v1.
const volatile __u32 cpu_on_v1;

// A key made of a task's kernel pid (22 bits at most) and its start time. An exec from a non-leading thread
// swaps both, so a thread's key is taken once, when the thread is first seen.
static __always_inline __u64 key_of(__u64 start_ns, __u32 number) {
    return (start_ns << 22 | number) & (~0ULL >> 1);
}

static __always_inline __u64 process_key(struct task_struct* task) {
    return key_of(BPF_CORE_READ(task, group_leader, start_time), BPF_CORE_READ(task, tgid));
}

static __always_inline void read_ids(struct task_struct* task, struct cpc_identity* identity) {
    const __u32 tid = BPF_CORE_READ(task, pid);
    const __u32 pid = BPF_CORE_READ(task, tgid);
    identity->leader = tid == pid;
    if (loaders_namespace == 0) {
        identity->tid = tid;
        identity->pid = pid;
    }
    read_numbers(BPF_CORE_READ(task, thread_pid), &identity->tid, &identity->local_tid,
                 &identity->local_namespace);
    read_numbers(BPF_CORE_READ(task, group_leader, thread_pid), &identity->pid, &identity->local_pid,
                 &identity->local_namespace);
}

// AT_SECURE outlasts a program's dropping of its privilege, and so do the secrets in its memory.
static __noinline __u8 read_secure_exec(struct task_struct* task) {
    struct mm_struct* memory = BPF_CORE_READ(task, mm);
    if (memory == 0) {
        return 0;
    }
    for (__u32 word = 0; word < AUXV_WORDS; word += 4) {
        __u64 words[4];
        bpf_probe_read_kernel(words, sizeof(words), (void*)memory->saved_auxv + word * sizeof(__u64));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            // A 32-bit program has both halves of an entry in one word. So its entry for "not secure" looks
            // like a key, but the word after that is never 1.
            if (i % 2 == 0 && words[i] == AT_SECURE) {
                return words[i + 1] == 1;
            }
            if (words[i] == (1ULL << 32 | AT_SECURE)) {
                return 1;
            }
        }
    }
    return 0;
}

static __always_inline void read_identity(struct task_struct* task, struct cpc_identity* identity) {
    identity->thread = key_of(BPF_CORE_READ(task, start_time), BPF_CORE_READ(task, pid));
    identity->task = (__u64)task;
    identity->process = process_key(task);
    identity->parent = process_key(BPF_CORE_READ(task, real_parent));
    identity->started_boot_ns = BPF_CORE_READ(task, start_boottime);
    read_ids(task, identity);
}

// Where the verifier knows a pointer's type, a field is one load; elsewhere it takes a helper call.
#define FIELD(typed, pointer, field) ((typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

// A task that is in the root of cgroup v2, as all are on a host with only v1, goes by its cpu controller.
static __always_inline struct cgroup* cgroup_of(struct task_struct* task, int typed, __u64* id) {
    struct css_set* set = FIELD(typed, task, cgroups);
    struct cgroup* cgroup = FIELD(typed, set, dfl_cgrp);
    struct kernfs_node* node = FIELD(typed, cgroup, kn);
    *id = FIELD(typed, node, id);
    if (!cpu_on_v1 || *id != CPC_CGROUP_ROOT) {
        return cgroup;
    }
    // Only cpuset can come before it.
    struct cgroup_subsys_state* state = bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id) == 0
                                            ? FIELD(typed, set, subsys[0])
                                            : FIELD(typed, set, subsys[1]);
    cgroup = FIELD(typed, state, cgroup);
    node = FIELD(typed, cgroup, kn);
    *id = FIELD(typed, node, id);
    *id |= *id != CPC_CGROUP_ROOT ? CPC_CGROUP_V1 : 0;
    return cgroup;
}

// `version` is CPC_CGROUP_V1 or 0. A read through a null pointer would give 0, but only after a page fault.
static __always_inline __u64 id_of(struct cgroup* cgroup, __u64 version) {
    const __u64 id = cgroup != 0 ? BPF_CORE_READ(cgroup, kn, id) : 0;
    return id > CPC_CGROUP_ROOT ? id | version : id;
}

static __always_inline void read_owner(struct task_struct* task, int typed,
                                       struct cpc_charge_key* charge_key) {
    const struct cred* cred = FIELD(typed, task, real_cred);
    const __u32 uid = FIELD(typed, cred, uid.val);
    charge_key->uid = uid;
    charge_key->restricted = ((uid ^ FIELD(typed, cred, euid.val)) | (uid ^ FIELD(typed, cred, suid.val)) |
                              (FIELD(typed, cred, gid.val) ^ FIELD(typed, cred, egid.val))) != 0;
}

static __always_inline void read_charge_key(struct task_struct* task, int typed,
                                            struct cpc_charge_key* charge_key) {
    read_owner(task, typed, charge_key);
    cgroup_of(task, typed, &charge_key->cgroup);
}

static __always_inline void read_name(struct task_struct* task, int typed, __u64 name[2]) {
    if (typed) {
        const __u64* words = (const __u64*)task->comm;
        name[0] = words[0];
        name[1] = words[1];
    } else {
        bpf_probe_read_kernel(name, 2 * sizeof(__u64), task->comm);
    }
}

static __always_inline int is_dead(struct task_struct* task, int typed) {
    if (bpf_core_field_exists(task->__state)) {
        return (FIELD(typed, task, __state) & TASK_DEAD) != 0;
    }
    struct task_struct___before_5_14* old = (void*)task;
    return (FIELD(typed, old, state) & TASK_DEAD) != 0;
}

static __always_inline void read_lineage(struct task_struct* task, struct cpc_cgroup_ref* lineage) {
    struct cgroup* cgroup = cgroup_of(task, 0, &lineage[0].id);
    lineage[0].address = (__u64)cgroup;
#pragma unroll
    for (int up = 1; up < CPC_LINEAGE; ++up) {
        // A cgroup begins with its own state, so the parent's state is the parent.
        cgroup = cgroup != 0 ? (void*)BPF_CORE_READ(cgroup, self.parent) : 0;
        lineage[up].id = id_of(cgroup, lineage[0].id & CPC_CGROUP_V1);
        lineage[up].address = (__u64)cgroup;
    }
}

static __always_inline int runs_softirqs(struct task_struct* task, int typed) {
    if ((FIELD(typed, task, flags) & PF_KTHREAD) == 0) {
        return 0;
    }
    __u64 name[2];
    read_name(task, typed, name);
    return name[0] == *(const __u64*)"ksoftirq" || name[0] == *(const __u64*)"ktimers/";
}

// The kernel adds a wait as the task comes onto a CPU, so the sum is whole only for a task that has run
// since.
static __always_inline __u64 wait_of(struct task_struct* task, int typed) {
    return bpf_core_field_exists(task->sched_info) ? FIELD(typed, task, sched_info.run_delay) : 0;
}

static __always_inline __u64 faults_of(struct task_struct* task, int typed) {
    return kinds.faults != 0 ? FIELD(typed, task, min_flt) + FIELD(typed, task, maj_flt) : 0;
}

// Takes all that the task has had so far as booked.
static __always_inline void skip_past(struct task_struct* task, struct cpc_booked* booked) {
    booked->guest_ns = BPF_CORE_READ(task, gtime);
    booked->faults = faults_of(task, 0);
    booked->wait_ns = wait_of(task, 0);
    booked->system_ns = BPF_CORE_READ(task, stime);
}
