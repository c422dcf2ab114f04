// The charge for a slice that shared its core. This file has no BPF calls, so that unit tests can run it.
#pragma once

#include <linux/types.h>

// Fractions have 32 binary places, and weights are in millionths.
#define CPC_WHOLE (1ULL << 32)
#define CPC_FULL_WEIGHT 1000000U

// A CPU's busy time is one word, so that a sibling reads it without a lock. The lowest bit says whether the
// CPU is busy. The other bits hold the busy time so far, minus the clock's value if the CPU is busy.
static inline __attribute__((always_inline)) __u64 cpc_busy_ns(__u64 word, __u64 now_ns) {
    return (__u64)((__s64)word >> 1) + ((word & 1) != 0 ? now_ns : 0);
}

static inline __attribute__((always_inline)) __u64 cpc_busy_word(__u64 word, int busy, __u64 now_ns) {
    const __u64 so_far_ns = cpc_busy_ns(word, now_ns);
    return busy ? (so_far_ns - now_ns) << 1 | 1 : so_far_ns << 1;
}

// The charged time of a slice. `others_ns` is the siblings' total busy time during the slice. It is assumed
// to be spread as evenly as possible, which is exact when there is one sibling.
static inline __attribute__((always_inline)) __u64 cpc_share_ns(__u64 slice_ns, __u64 others_ns) {
    if (others_ns <= slice_ns) {
        return slice_ns - others_ns / 2;
    }
    const __u64 always_busy = others_ns / slice_ns;
    const __u64 one_more_ns = others_ns % slice_ns;
    return (slice_ns - one_more_ns) / (always_busy + 1) + one_more_ns / (always_busy + 2);
}

// `part` must not exceed `whole`.
static inline __attribute__((always_inline)) __u64 cpc_fraction(__u64 part, __u64 whole) {
    if (part == whole) {
        return CPC_WHOLE;
    }
    // At least 20 bits of `whole` are left, however long the slice.
    const unsigned drop = whole >> 32 == 0 ? 0 : whole >> 44 == 0 ? 12 : whole >> 54 == 0 ? 22 : 32;
    return (part >> drop << 32) / (whole >> drop);
}

// cpc_part_of and cpc_weigh round to the nearest, and multiply in two halves so that no product wraps.
static inline __attribute__((always_inline)) __u64 cpc_part_of(__u64 count, __u64 fraction) {
    return (count >> 32) * fraction + (((count & (CPC_WHOLE - 1)) * fraction + CPC_WHOLE / 2) >> 32);
}

static inline __attribute__((always_inline)) __u64 cpc_weigh(__u64 count, __u32 weight) {
    if (weight == CPC_FULL_WEIGHT) {
        return count;
    }
    return count / CPC_FULL_WEIGHT * weight +
           (count % CPC_FULL_WEIGHT * weight + CPC_FULL_WEIGHT / 2) / CPC_FULL_WEIGHT;
}
