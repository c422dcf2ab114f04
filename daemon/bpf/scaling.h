// Scaling for a multiplexed event. This file has no BPF calls, so that unit tests can run it.
#pragma once

#include <linux/types.h>

// Time off the counter beyond this limit counts as missed, since the present rate says little about it.
#define CPC_MAX_OWED_NS 1000000000ULL
// A slice is scaled up by at most this factor, or a few counts would become a huge estimate.
#define CPC_MAX_SCALE 16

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
