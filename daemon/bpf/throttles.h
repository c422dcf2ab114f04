// Works out when a cgroup's queue on a CPU was throttled by cpu.max.
//
// No tracepoint tells. But the kernel sums each queue's throttled time, and a throttle ends when the next
// period begins. So a rise in the sum is a throttle of that length which ended with the last period.
#pragma once

#include "maps.h"

#define KEPT_THROTTLES 6
#define DEEPEST_LIMIT 16
#define NO_QUOTA (~0ULL)
#define UNKNOWN_NS (~0ULL)
#define FIRST_FAIR_PRIORITY 100

// A power of two.
const volatile __u32 throttled_queues;

struct throttle {
    __u64 start_ns, end_ns;
};

struct queue_throttles {
    __u64 queue, group, sum_ns;
    __u64 known_from_ns;                     // no throttle since then is missing
    struct throttle latest[KEPT_THROTTLES];  // the newest first
};

// By a hash of the queue's address. A queue that takes another's place costs only what was known of the past.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct queue_throttles);
} throttles SEC(".maps");

// The sum includes the throttles of the cgroup's ancestors. Before Linux 6.6 it goes by a clock that is slow
// while the CPU is busy at less than its full speed.
static __always_inline __u64 throttled_time_of(struct cfs_rq* queue, int typed) {
    if (bpf_core_field_exists(queue->throttled_clock_self_time)) {
        return FIELD(typed, queue, throttled_clock_self_time);
    }
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time)) {
        return FIELD(typed, queue, throttled_clock_pelt_time);
    }
    return bpf_core_field_exists(queue->throttled_clock_task_time)
               ? FIELD(typed, queue, throttled_clock_task_time)
               : 0;
}

// Null for a task that cpu.max does not apply to.
static __always_inline struct cfs_rq* queue_of(struct task_struct* task, int typed) {
    return bpf_core_field_exists(task->se.cfs_rq) && FIELD(typed, task, prio) >= FIRST_FAIR_PRIORITY
               ? FIELD(typed, task, se.cfs_rq)
               : 0;
}

// When the period of the queue's nearest limit began that `time_ns` is in. Without a limit, `time_ns`.
static __always_inline __u64 period_start(struct cfs_rq* queue, __u64 time_ns) {
    struct task_group* group = 0;
    if (!bpf_core_field_exists(group->cfs_bandwidth.quota)) {
        return time_ns;
    }
    group = BPF_CORE_READ(queue, tg);
    for (int up = 0; up < DEEPEST_LIMIT && group != 0; ++up) {
        if (BPF_CORE_READ(group, cfs_bandwidth.quota) != NO_QUOTA) {
            const __u64 period_ns = later(BPF_CORE_READ(group, cfs_bandwidth.period), 1);
            const __u64 next_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires);
            // The timer stops while the cgroup is idle, but keeps its phase.
            return gain_over(time_ns, (time_ns + period_ns - next_ns % period_ns) % period_ns);
        }
        group = BPF_CORE_READ(group, parent);
    }
    return time_ns;
}

// A new cgroup's queue often has the address of a dead one's, but the kernel never uses this number twice.
static __always_inline __u64 group_of(struct cfs_rq* queue) {
    return bpf_core_field_exists(queue->tg) ? BPF_CORE_READ(queue, tg, css.serial_nr) : 0;
}

static __always_inline struct queue_throttles* throttles_of(__u64 queue) {
    const __u32 index = (mixed(0, queue) >> 40) & (throttled_queues - 1);
    return bpf_map_lookup_elem(&throttles, &index);
}

// Brings what is known of the queue up to date, for a wait on it that ended at `until_ns`. A new throttle
// began no earlier than `earliest_ns`.
__noinline int learn_throttles(__u64 queue, __u64 sum_ns, __u64 earliest_ns, __u64 until_ns) {
    struct queue_throttles* known = throttles_of(queue);
    if (known == 0) {
        return 0;
    }
    const __u64 group = group_of((void*)queue);
    const int same = known->queue == queue && known->group == group;
    if (same && known->sum_ns == sum_ns) {
        return 0;
    }
    const __u64 began_ns = period_start((void*)queue, until_ns);
    if (!same || known->sum_ns > sum_ns) {
        *known = (struct queue_throttles){
            .queue = queue, .group = group, .sum_ns = sum_ns, .known_from_ns = began_ns};
        return 0;
    }
    known->known_from_ns = later(known->known_from_ns, known->latest[KEPT_THROTTLES - 1].end_ns);
#pragma unroll
    for (int index = KEPT_THROTTLES - 1; index > 0; --index) {
        known->latest[index] = known->latest[index - 1];
    }
    // Quota that other CPUs give back can end a throttle within a period.
    const __u64 length_ns = sum_ns - known->sum_ns;
    const __u64 end_ns = later(began_ns, earliest_ns != 0 ? lesser(earliest_ns + length_ns, until_ns) : 0);
    known->latest[0] = (struct throttle){gain_over(end_ns, length_ns), end_ns};
    known->sum_ns = sum_ns;
    return 0;
}
