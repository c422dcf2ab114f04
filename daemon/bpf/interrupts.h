// Times the interrupts of each CPU, hard and soft. Their programs keep a rising sum, which a slice only
// reads. They read no counters, since that would multiply their cost.
#pragma once

#include "maps.h"

static __always_inline volatile struct cpc_interrupts* interrupts_here(void) {
    struct cpc_cpu* cpu = this_cpu();
    return cpu != 0 && cpu->generation == generation && cpu->counting ? &cpu->interrupts : 0;
}

// Only the outermost interrupt is timed. A hard one may come at any point of a soft one's programs, so the
// depth is the first to rise and the last to fall.
static __always_inline void enter_interrupt(volatile struct cpc_interrupts* interrupts) {
    if (interrupts->depth++ == 0) {
        interrupts->since_ns = bpf_ktime_get_ns();
    }
}

static __always_inline void leave_interrupt(volatile struct cpc_interrupts* interrupts) {
    const __u32 depth = interrupts->depth;
    if (depth == 1) {
        const __u64 length_ns = gain_over(bpf_ktime_get_ns(), interrupts->since_ns);
        interrupts->since_ns = 0;
        interrupts->total_ns += length_ns;
    }
    interrupts->depth = depth != 0 ? depth - 1 : 0;
}

// The collector attaches these five to the tracepoints that the kernel has.
SEC("raw_tp")
int cpc_irq_entry(void* context __attribute__((unused))) {
    volatile struct cpc_interrupts* interrupts = interrupts_here();
    if (interrupts != 0) {
        enter_interrupt(interrupts);
    }
    return 0;
}

SEC("raw_tp")
int cpc_irq_exit(void* context __attribute__((unused))) {
    volatile struct cpc_interrupts* interrupts = interrupts_here();
    if (interrupts != 0) {
        leave_interrupt(interrupts);
    }
    return 0;
}

// A softirq that the running thread has raised is its own work, as when it sends a packet over loopback. One
// that an interrupt has raised too is not.
enum { RAISED_BY_NOBODY, RAISED_BY_THREAD, RAISED_BY_INTERRUPT };

static __always_inline volatile __u8* raiser_of(volatile struct cpc_interrupts* interrupts, __u64 softirq) {
    return &interrupts->raised_by[softirq % sizeof(interrupts->raised_by)];
}

SEC("raw_tp")
int cpc_soft_raise(struct bpf_raw_tracepoint_args* context) {
    volatile struct cpc_interrupts* interrupts = interrupts_here();
    if (interrupts != 0) {
        volatile __u8* raiser = raiser_of(interrupts, context->args[0]);
        *raiser = later(*raiser, interrupts->depth != 0 ? RAISED_BY_INTERRUPT : RAISED_BY_THREAD);
    }
    return 0;
}

// What runs in ksoftirqd is that thread's work.
SEC("raw_tp")
int cpc_soft_entry(struct bpf_raw_tracepoint_args* context) {
    volatile struct cpc_interrupts* interrupts = interrupts_here();
    if (interrupts == 0) {
        return 0;
    }
    volatile __u8* raiser = raiser_of(interrupts, context->args[0]);
    interrupts->timing = *raiser != RAISED_BY_THREAD && !interrupts->in_thread;
    *raiser = RAISED_BY_NOBODY;
    if (interrupts->timing) {
        enter_interrupt(interrupts);
    }
    return 0;
}

SEC("raw_tp")
int cpc_soft_exit(void* context __attribute__((unused))) {
    volatile struct cpc_interrupts* interrupts = interrupts_here();
    if (interrupts != 0 && interrupts->timing) {
        leave_interrupt(interrupts);
    }
    return 0;
}

// No interrupt lasts through a switch, so each switch mends a depth that a missed tracepoint has left.
static __always_inline void end_interrupts(struct cpc_cpu* cpu) {
    cpu->interrupts.depth = 0;
    cpu->interrupts.since_ns = 0;
}

// The time in interrupts since the last call, up to `cpu->last_ns`. A flush is itself in one.
static __always_inline __u64 take_interrupt_time(struct cpc_cpu* cpu) {
    volatile struct cpc_interrupts* interrupts = &cpu->interrupts;
    const __u64 since_ns = interrupts->since_ns;
    const __u64 total_ns = interrupts->total_ns + (since_ns != 0 ? gain_over(cpu->last_ns, since_ns) : 0);
    const __u64 gain_ns = gain_over(total_ns, interrupts->booked_ns);
    interrupts->booked_ns += gain_ns;
    return gain_ns;
}
