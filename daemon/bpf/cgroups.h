// Gives the collector the names of cgroups. It asks for a live one's when it first meets the id. A removed
// one's is in a log, since the cgroup may be gone before the collector looks.
#pragma once

#include "tasks.h"

// By the removal's number. The collector deletes what it no longer needs. Older kernels allow a map that is
// not preallocated only to programs of some types, so no other program may use this one.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CPC_REMOVAL_LOG);
    __type(key, __u64);
    __type(value, struct cpc_cgroup);
} removals SEC(".maps");

struct cpc_cgroup found_cgroup;

static __always_inline void describe_cgroup(struct cgroup* cgroup, struct cpc_cgroup* entry) {
    struct cgroup* parent = (void*)BPF_CORE_READ(cgroup, self.parent);
    const __u64 version = parent != 0 && BPF_CORE_READ(cgroup, root, hierarchy_id) != 0 ? CPC_CGROUP_V1 : 0;
    entry->parent.address = (__u64)parent;
    entry->parent.id = id_of(parent, version);
    // In v1, any cgroup may hold some of a process's threads.
    entry->threaded = version != 0 || BPF_CORE_READ(cgroup, dom_cgrp) != cgroup;
    bpf_probe_read_kernel_str(entry->name, sizeof(entry->name), BPF_CORE_READ(cgroup, kn, name));
    entry->id = id_of(cgroup, version);
}

// Never attached: describes the cgroup at an address in `found_cgroup`, with the id 0 if it has been freed.
SEC("raw_tp")
int cpc_find_cgroup(struct bpf_raw_tracepoint_args* context) {
    struct cgroup* cgroup = (void*)context->args[0];
    describe_cgroup(cgroup, &found_cgroup);
    // The kernel clears the reference count before it frees the name or lets go of the parent.
    if (BPF_CORE_READ(cgroup, self.cgroup) != cgroup || BPF_CORE_READ(cgroup, self.refcnt.data) == 0) {
        found_cgroup.id = 0;
    }
    return 0;
}

static __always_inline int is_counted(const struct cgroup_root* hierarchy) {
    return BPF_CORE_READ(hierarchy, hierarchy_id) == 0 ||
           (cpu_on_v1 && HAS_BIT(BPF_CORE_READ(hierarchy, subsys_mask),
                                 bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id)));
}

// The kernel removes one cgroup at a time. During a restart two programs log it, which does no harm.
SEC("tp_btf/cgroup_rmdir")
int cpc_rmdir(__u64* arguments) {
    struct cgroup* cgroup = (void*)arguments[0];
    struct cpc_control* shared = the_control();
    if (shared == 0 || !is_counted(BPF_CORE_READ(cgroup, root))) {
        return 0;
    }
    struct cpc_cgroup entry = {};
    describe_cgroup(cgroup, &entry);
    const __u64 number = shared->removals;
    if (bpf_map_update_elem(&removals, &number, &entry, BPF_ANY) != 0) {
        shared->removals_unlogged += 1;
        return 0;
    }
    shared->removals = number + 1;
    if (shared->removals >= shared->ring_at_removal) {
        shared->ring_at_removal = ~0ULL;
        ring_doorbell();
    }
    return 0;
}
