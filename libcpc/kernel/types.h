// The kernel's fields that the BPF programs read. libbpf finds their offsets in the running kernel's BTF.
#pragma once

#include <linux/types.h>

#define TASK_DEAD 0x80
#define PF_EXITING 0x04
#define PF_KTHREAD 0x200000
#define AT_SECURE 23
#define TS_COMPAT 0x02
#define SECCOMP_MODE_FILTER 2

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct cred {
    kuid_t uid, euid, suid;
    kgid_t gid, egid;
};

struct kernfs_node {
    const char* name;
    __u64 id;
};

struct percpu_ref {
    struct percpu_ref_data* data;
};

struct cgroup_subsys_state {
    struct cgroup* cgroup;
    struct percpu_ref refcnt;
    struct cgroup_subsys_state* parent;
    __u64 serial_nr;
};

struct cgroup_root {
    unsigned int subsys_mask;
    int hierarchy_id;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node* kn;
    struct cgroup_root* root;
    struct cgroup* dom_cgrp;
};

enum cgroup_subsys_id { cpu_cgrp_id };

struct css_set {
    struct cgroup_subsys_state* subsys[2];
    struct cgroup* dfl_cgrp;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long saved_auxv[1];
};

struct thread_info {
    __u32 cpu;
    __u32 status;  // x86-64
};

struct seccomp {
    int mode;
};

struct signal_struct {
    struct {
        int counter;
    } live;
};

struct pt_regs {
    unsigned long cs, orig_ax;  // x86-64
    __u64 pstate;               // arm64
    __s32 syscallno;            // arm64
};

struct rq {
    __u64 clock;
    __u64 prev_steal_time;
};

struct hrtimer {
    __s64 _softexpires;
};

struct cfs_bandwidth {
    __s64 period;
    __u64 quota;
    struct hrtimer period_timer;
};

struct task_group {
    struct cgroup_subsys_state css;
    struct task_group* parent;
    struct cfs_bandwidth cfs_bandwidth;
};

struct cfs_rq {
    struct rq* rq;
    struct task_group* tg;
    __u64 throttled_clock_self_time, throttled_clock_pelt_time, throttled_clock_task_time;
};

struct sched_entity {
    __u64 sum_exec_runtime, nr_migrations;
    struct cfs_rq* cfs_rq;
};

struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay, last_arrival;
};

struct task_struct {
    struct thread_info thread_info;
    struct sched_entity se;
    struct sched_info sched_info;
    __u64 stime, gtime;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt;
    int prio;
    int on_cpu;
    unsigned int __state;
    unsigned int flags;
    int pid, tgid;
    __u64 start_time, start_boottime;
    char comm[16];
    struct mm_struct* mm;
    struct task_struct *real_parent, *group_leader;
    struct pid* thread_pid;
    const struct cred* real_cred;
    struct css_set* cgroups;
    struct signal_struct* signal;
    struct seccomp seccomp;
};

struct task_struct___before_5_14 {
    long state;
};

struct task_struct___before_5_16 {
    unsigned int cpu;
};

struct bpf_iter__task {
    struct task_struct* task;
};

#pragma clang attribute pop
