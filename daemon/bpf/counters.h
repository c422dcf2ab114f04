// Reading this CPU's counters.
#pragma once

#include "maps.h"
#include "scaling.h"

#define MAX_ERRNO 4095

static __always_inline __u64 counter_index(__u32 event, __u32 cpu_number) {
    return event * cpu_count + cpu_number;
}

// What a counter gives in place of a gain.
#define READ_FAILED (-1)
#define JUMPED (-2)

// The gain of a pinned event since its last reading.
static __always_inline __s64 gain_of_pinned(struct cpc_counter* counter, __u64 index, __u64 slice_ns,
                                            int timelike) {
    // Unlike bpf_perf_event_read_value, this helper does not read the clock, so it is cheaper.
    const __u64 value = bpf_perf_event_read(&counters, index);
    if (value >= (__u64)-MAX_ERRNO) {
        return READ_FAILED;
    }
    const __u64 gain = value - counter->value;
    counter->value = value;
    return cpc_is_possible(gain, slice_ns, timelike) ? (__s64)gain : JUMPED;
}

// The scaled gain of a multiplexed event since its last reading.
static __always_inline __s64 gain_of_shared(struct cpc_counter* counter, __u64 index, __u64 slice_ns,
                                            int timelike, __u64* estimated_ns, __u64* missed_ns) {
    struct bpf_perf_event_value now;
    // The kernel zeroes `now` when the read fails, so a difference would wrap to about 2^64.
    if (bpf_perf_event_read_value(&counters, index, &now, sizeof(now)) != 0) {
        return READ_FAILED;
    }
    const __u64 gain = now.counter - counter->value;
    const __u64 enabled_ns = now.enabled - counter->enabled_ns;
    const __u64 running_ns = now.running - counter->running_ns;
    // An event that died with its CPU still reads, with every figure frozen.
    if (enabled_ns == 0 && gain == 0) {
        return READ_FAILED;
    }
    if (!cpc_is_possible(gain, slice_ns, timelike)) {
        return JUMPED;
    }
    counter->value = now.counter;
    counter->enabled_ns = now.enabled;
    counter->running_ns = now.running;

    if (enabled_ns > running_ns) {
        const __u64 waited_ns = enabled_ns - running_ns;
        // A slice that spent enough time on the counter is scaled at its own rate, however long it was.
        const int own_rate = running_ns * CPC_MAX_SCALE >= enabled_ns;
        if (own_rate || (now.running != 0 && counter->owed_ns + waited_ns <= CPC_MAX_OWED_NS)) {
            counter->owed_ns += waited_ns;
            *estimated_ns += waited_ns;
        } else {
            *missed_ns += waited_ns;
        }
    }
    return counter->owed_ns != 0 ? cpc_scale(gain, running_ns, &counter->owed_ns) : gain;
}

static __always_inline __u64 take_gain(struct cpc_cpu* cpu, __u64 event, __u32 cpu_number, __u64 slice_ns) {
    const __u64 index = counter_index(event, cpu_number);
    const int timelike = HAS_BIT(kinds.timelike, event);
    __s64 gain = READ_FAILED;
    if (HAS_BIT(cpu->active & kinds.steady, event)) {
        // Reading the TSC through perf would be a quarter of a switch's cost.
        return cpc_ticks_in(slice_ns, cpu->tsc_rate);
    }
    if (HAS_BIT(cpu->active, event)) {
        gain = HAS_BIT(kinds.hardware, event)
                   ? gain_of_shared(&cpu->counters[event], index, slice_ns, timelike,
                                    &cpu->sums.estimated_ns[event], &cpu->sums.missed_ns[event])
                   : gain_of_pinned(&cpu->counters[event], index, slice_ns, timelike);
    }
    if (gain < 0) {
        cpu->jumped |= (gain == JUMPED) << event;
        cpu->active &= ~(1U << event);
        cpu->sums.missed_ns[event] += slice_ns;
        gain = 0;
    }
    return gain;
}

// `gain_of` and `activate` are global so that the verifier checks each once. Inlined, the paths through eight
// events multiply, and on Linux 6.1 the load all but hangs. Before 5.12 a global function takes only
// integers, hence the look-up.
__noinline __u64 gain_of(__u64 event, __u32 cpu_number, __u64 slice_ns) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    return cpu != 0 && event < CPC_MAX_EVENTS ? take_gain(cpu, event, cpu_number, slice_ns) : 0;
}

// Fills in each event's gain since the last call on this CPU.
static __always_inline void read_gains(struct cpc_cpu* cpu, __u32 cpu_number) {
    __u64* gains = cpu->gains;
#pragma unroll
    for (__u32 event = 0; event < CPC_MAX_EVENTS; ++event) {
        if (event >= event_count) {
            break;
        }
        gains[CPC_FIRST_EVENT + event] = event == 0 && kinds.hardware == 0
                                             ? take_gain(cpu, event, cpu_number, gains[CPC_CPU_TIME])
                                             : gain_of(event, cpu_number, gains[CPC_CPU_TIME]);
    }
}

// Takes a baseline for an event that is wanted and not yet active. Returns the event's bit, or else 0.
__noinline __u32 activate(__u64 event, __u32 cpu_number) {
    struct cpc_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    struct bpf_perf_event_value now;
    if (cpu == 0 || event >= CPC_MAX_EVENTS || ((cpu->wanted & ~cpu->active) >> event & 1) == 0 ||
        bpf_perf_event_read_value(&counters, counter_index(event, cpu_number), &now, sizeof(now)) != 0) {
        return 0;
    }
    cpu->counters[event] = (struct cpc_counter){now.counter, now.enabled, now.running, 0};
    cpu->jumped &= ~(1U << event);
    return 1U << event;
}

// Drops the events that the collector no longer wants, and starts those that it does.
static __always_inline void activate_wanted(struct cpc_cpu* cpu, __u32 cpu_number) {
    cpu->active &= cpu->wanted;
#pragma unroll
    for (__u32 event = 0; event < CPC_MAX_EVENTS; ++event) {
        if (event < event_count) {
            cpu->active |= activate(event, cpu_number);
        }
    }
}
