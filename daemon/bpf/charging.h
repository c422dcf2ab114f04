// Computes the charged columns. If `charged_count` is 0, the verifier drops all of this code.
#pragma once

#include "sharing.h"
#include "table.h"

#define IDLE_SLOT (NO_SLOT - 1)

// True if `task` makes its CPU a busy sibling. The stopper thread does not: a CPU goes offline in that
// thread, and no later switch is traced, so the CPU would look busy for good.
static __always_inline int keeps_busy(struct task_struct* task, int typed) {
    return charged_count != 0 && FIELD(typed, task, pid) != 0 &&
           (FIELD(typed, task, prio) != 0 || (FIELD(typed, task, flags) & PF_KTHREAD) == 0);
}

// Tells the siblings whether this CPU is busy from `cpu->last_ns` on.
static __always_inline void publish_busy(struct cpc_cpu* cpu, int busy) {
    if (charged_count != 0 && (cpu->busy & 1) != (busy != 0)) {
        *(volatile __u64*)&cpu->busy = cpc_busy_word(cpu->busy, busy, cpu->last_ns);
    }
}

// How long a sibling was busy during the slice that has just ended. The functions in this file are global so
// that the verifier checks each only once.
__noinline __u64 overlap_with(__u64 index, __u32 cpu_number, __u64 slice_ns) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    if (cpu == 0 || index >= CPC_MAX_SIBLINGS) {
        return 0;
    }
    const __u32 number = cpu->siblings[index];
    const volatile struct cpc_cpu* sibling = bpf_map_lookup_elem(&cpus, &number);
    if (sibling == 0) {
        return 0;
    }
    // A sibling that is switching right now may be off by the length of its hook. Any excess is taken off the
    // next slice.
    const __s64 gain_ns = cpc_busy_ns(sibling->busy, cpu->last_ns) - cpu->sibling_busy_ns[index];
    if (gain_ns <= 0) {
        return 0;
    }
    cpu->sibling_busy_ns[index] += gain_ns;
    return (__u64)gain_ns < slice_ns ? (__u64)gain_ns : slice_ns;
}

// Returns the time of the slice that is charged.
__noinline __u64 share_of_core(__u32 cpu_number, __u64 slice_ns) {
    const struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    __u64 others_ns = 0;
#pragma unroll
    for (__u32 index = 0; index < CPC_MAX_SIBLINGS; ++index) {
        if (cpu == 0 || index >= cpu->sibling_count) {
            break;
        }
        others_ns += overlap_with(index, cpu_number, slice_ns);
    }
    return cpc_share_ns(slice_ns, others_ns);
}

// Adds `count`, weighted, to the CPU's total and to the record in `slot`, or else to the unattributed sum.
__noinline int add_charge(__u64 charged, __u32 cpu_number, __u32 slot, __u64 count) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    __u64 column = RAW_COLUMNS + charged;
    // Older verifiers must see the bound on the very register that is used.
    barrier_var(column);
    if (cpu == 0 || column >= COLUMNS) {
        return 0;
    }
    barrier_var(column);
    const __u64 weighed = cpc_weigh(count, cpu->weight);
    struct cpc_record* record = record_in(slot);
    cpu->sums.total[column] += weighed;
    if (record != 0) {
        set_of(record, cpu->epoch)[1 + column] += weighed;
    } else {
        cpu->sums.unattributed[column] += weighed;
    }
    return 0;
}

// Charges a slice whose raw counts have just been booked to `slot`. The idle task is charged nothing.
__noinline int charge_share(__u32 cpu_number, __u32 slot, __u64 slice_ns) {
    const __u64 share_ns = share_of_core(cpu_number, slice_ns);
    const struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    if (cpu == 0 || slot == IDLE_SLOT) {
        return 0;
    }
    add_charge(0, cpu_number, slot, share_ns);
    const __u64 fraction = cpc_fraction(share_ns, slice_ns);
    __u64 charged = 1;
#pragma unroll
    for (__u32 event = 0; event < CPC_MAX_EVENTS; ++event) {
        if ((charged_events >> event & 1) != 0) {
            add_charge(charged++, cpu_number, slot, cpc_part_of(cpu->last_gains[event], fraction));
        }
    }
    return 0;
}

// Takes baselines of the siblings' busy time, for a CPU that begins to count at `cpu->last_ns`.
__noinline int begin_sharing(__u32 cpu_number) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    if (cpu != 0 && charged_count != 0) {
        publish_busy(cpu, keeps_busy((void*)bpf_get_current_task(), 0));
        share_of_core(cpu_number, 0);
    }
    return 0;
}
