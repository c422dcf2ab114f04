// Measures the slice that ends on a CPU, and books it.
#pragma once

#include "counters.h"
#include "interrupts.h"
#include "spares.h"
#include "steal.h"
#include "unseen.h"
#include "waits.h"

// The clocks are compared after a slice of this length, and so often enough that they do not drift.
#define LONG_SLICE_NS 1000000

// True if the task still has the record's charge key. The record then gets the task's present name.
static __always_inline int keep_record(struct task_struct* task, int typed, struct cpc_record* record) {
    if (record == 0) {
        return 0;
    }
    struct cpc_charge_key now;
    read_charge_key(task, typed, &now);
    if (now.cgroup != record->charge_key.cgroup || now.uid != record->charge_key.uid ||
        (now.restricted | record->identity.secure_exec) != record->charge_key.restricted) {
        return 0;
    }
    read_name(task, typed, record->name);
    return 1;
}

// Ends the running slice, and puts what the CPU has gained in it into `cpu->gains`.
static __always_inline void measure_slice(struct cpc_cpu* cpu, __u32 cpu_number, int switching) {
    // The clock that BPF reads may step back by a few nanoseconds while the kernel adjusts it.
    const __u64 slice_ns = gain_over(bpf_ktime_get_ns(), cpu->last_ns);
    cpu->last_ns += slice_ns;
    __u64* gains = cpu->gains;
    gains[CPC_CPU_TIME] = slice_ns;
    read_gains(cpu, cpu_number);
    gains[CPC_SWITCHES] = switching;
    gains[CPC_MIGRATIONS] = gains[CPC_WAIT_TIME] = gains[CPC_INTERRUPT_TIME] = gains[CPC_SYSTEM_TIME] = 0;
    gains[CPC_STEAL_TIME] = take_steal_time(cpu, slice_ns, switching);
    if (!switching || cpu->interrupts.total_ns != cpu->interrupts.booked_ns) {
        // Time that was stolen during an interrupt is in both.
        gains[CPC_INTERRUPT_TIME] = lesser(take_interrupt_time(cpu), slice_ns - gains[CPC_STEAL_TIME]);
    }
}

// Leaves in `cpu->gains` only the task's own part of a slice that had an unseen switch. `slot` is the task's.
__noinline int divide_slice(__u32 cpu_number, __u32 slot, __u64 share) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    if (cpu == 0) {
        return 0;
    }
    struct task_struct* task = (void*)bpf_get_current_task();
    const int idle = BPF_CORE_READ(task, pid) == 0;
    struct cpc_record* record = record_in(slot);
    __u64 own_faults = 0;
    if (record != 0) {
        // This lacks a fault that is still under way, though the perf counter has it.
        own_faults = faults_of(task, 0) - record->booked.faults;
        const __u32 undivided = undivided_events(cpu);
        if (undivided != 0) {
            mark_partial(record, cpu->epoch, undivided);
            record->identity.gaps += 1;
        }
    }
    return set_aside(cpu_number, own_time(cpu, task, idle), own_faults, idle, share);
}

static __always_inline __u64 received_time(const __u64* gains) {
    return gain_over(gains[CPC_CPU_TIME], gains[CPC_STEAL_TIME] + gains[CPC_INTERRUPT_TIME]);
}

// Adds to `cpu->gains` what the kernel itself sums for a thread. `record` is the thread's own.
static __always_inline void measure_thread(struct task_struct* task, int typed, struct cpc_record* record,
                                           struct cpc_cpu* cpu) {
    struct cpc_booked* booked = &record->booked;
    __u64* gains = cpu->gains;
    const __u64 wait_ns = wait_of(task, typed);
    gains[CPC_WAIT_TIME] = wait_ns - booked->wait_ns;
    booked->wait_ns = wait_ns;
    const __u64 system_ns = FIELD(typed, task, stime) - booked->system_ns;
    if (system_ns != 0) {
        // A tick brings milliseconds at once. What the slice has no room for is left for the thread's next.
        gains[CPC_SYSTEM_TIME] = lesser(system_ns, received_time(gains));
        booked->system_ns += gains[CPC_SYSTEM_TIME];
    }
    if (kinds.faults != 0) {
        booked->faults = faults_of(task, typed);
    }
    if (kinds.hardware != 0) {
        const __u64 guest_ns = lesser(FIELD(typed, task, gtime) - booked->guest_ns, received_time(gains));
        if (guest_ns != 0) {
            booked->guest_ns += guest_ns;
            cpu->sums.guest_ns += guest_ns;
            mark_partial(record, cpu->epoch, kinds.hardware);
        }
    }
}

// Adds `cpu->gains` to the record, which is in `slot`.
static __always_inline void book_gains(struct cpc_cpu* cpu, __u32 cpu_number, struct cpc_record* record,
                                       __u32 slot) {
    if (record->cpu != cpu_number) {
        cpu->gains[CPC_MIGRATIONS] = record->cpu != CPC_NO_CPU;
        record->cpu = cpu_number;
    }
    __u64* set = set_of(record, cpu->epoch);
    if (set[0] != cpu->epoch) {
        set[0] = cpu->epoch;
        mark_changed(slot, cpu->epoch);
    }
    add_gains(cpu, set + 1, cpu->gains, COLUMNS);
}

// Ends the running slice on this CPU and books it to `task`. Returns the task's slot.
static __always_inline __u32 book_slice(struct task_struct* task, int switching, struct cpc_cpu* cpu,
                                        __u32 cpu_number) {
    measure_slice(cpu, cpu_number, switching);
    const __u64 share = uneven_cores ? share_of_core(cpu_number, cpu->gains[CPC_CPU_TIME]) : CPC_WHOLE;
    const int expected = is_expected(cpu, task, switching);
    if (switching && (!expected || cpu->gains[CPC_CPU_TIME] > LONG_SLICE_NS)) {
        compare_clocks(cpu);
    }
    if (FIELD(switching, task, pid) == 0) {
        if (!expected) {
            divide_slice(cpu_number, NO_SLOT, share);
        }
        // The idle task is charged nothing.
        add_gains(cpu, cpu->sums.idle, cpu->gains, RAW_COLUMNS);
        return NO_SLOT;
    }

    __u32 slot = switching ? NO_SLOT : slot_of(task);
    struct cpc_record* own = switching ? record_by_hint(task, &slot) : record_in(slot);
    // The slice goes to another record than the thread's own only if the table is full.
    __u32 booked_slot = slot;
    struct cpc_record* booked = own;
    if (!keep_record(task, switching, own)) {
        booked_slot = open_record(task, slot, NO_SLOT, cpu);
        if (booked_slot != NO_SLOT) {
            slot = booked_slot;
        } else {
            booked_slot = spare_slot_for(task, cpu, cpu_number);
        }
        own = record_in(slot);
        booked = record_in(booked_slot);
    }
    if (!expected) {
        divide_slice(cpu_number, slot, share);
    }
    if (own != 0) {
        measure_thread(task, switching, own, cpu);
    }
    charge(cpu, cpu_number, share);
    if (booked == 0) {
        add_gains(cpu, cpu->sums.unattributed, cpu->gains, COLUMNS);
        return slot;
    }
    follow_waits(task, switching, cpu, cpu_number, booked, booked_slot, expected);
    book_gains(cpu, cpu_number, booked, booked_slot);
    return slot;
}

// Begins the first slice on a CPU that was not counting. Call it there.
static __always_inline void begin_slices(struct cpc_cpu* cpu, __u32 cpu_number) {
    struct task_struct* task = (void*)bpf_get_current_task();
    cpu->active = 0;
    cpu->last_ns = bpf_ktime_get_ns();
    cpu->run_queue = bpf_core_field_exists(task->se.cfs_rq) ? (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) : 0;
    cpu->steal_address = 0;
    compare_clocks(cpu);
    end_interrupts(cpu);
    take_interrupt_time(cpu);
    begin_sharing(cpu_number);
}
