// Arithmetic on the gains of counters. This file has no BPF calls, so that unit tests can run it.
#pragma once

#include <linux/types.h>

// Time off the counter beyond this limit counts as missed, since the present rate says little about it.
#define CPC_MAX_OWED_NS 1000000000ULL
// A slice is scaled up by at most this factor, or a few counts would become a huge estimate.
#define CPC_MAX_SCALE 16

// A counter that restarts, as after a suspend, seems to gain about 2^47. No CPU has 16 cycles in a
// nanosecond, or 256 of any event in a cycle. The slack is for a virtual CPU that stalls between the clock
// and the counter.
static inline __attribute__((always_inline)) int cpc_is_possible(__u64 gain, __u64 slice_ns, int timelike) {
    const __u64 slack_ns = 100000000;
    return gain >> (timelike ? 4 : 12) <= slice_ns + slack_ns;
}

// `rate` has 32 binary places, of which 24 are used. It multiplies in two halves so that no product wraps.
static inline __attribute__((always_inline)) __u64 cpc_ticks_in(__u64 time_ns, __u64 rate) {
    return (time_ns >> 24) * (rate >> 8) + (((time_ns & 0xffffff) * (rate >> 8) + 0x800000) >> 24);
}

// Scales up `gain`, counted in `running_ns`, to cover `*owed_ns` spent off the counter. Time that the slice
// cannot cover stays owed, so the estimate never falls and does not depend on how often the counter is read.
static inline __attribute__((always_inline)) __u64 cpc_scale(__u64 gain, __u64 running_ns, __u64* owed_ns) {
    if (running_ns == 0) {
        return gain;
    }
    __u64 paid_ns = running_ns * (CPC_MAX_SCALE - 1);
    if (paid_ns > *owed_ns) {
        paid_ns = *owed_ns;
    }
    *owed_ns -= paid_ns;
    // 16 binary places, multiplied in two halves so that no product wraps.
    const __u64 ratio = (paid_ns << 16) / running_ns;
    return gain + (gain >> 16) * ratio + (((gain & 0xffff) * ratio + 0x8000) >> 16);
}
