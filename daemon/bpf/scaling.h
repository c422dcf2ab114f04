// Scaling for an event that shares its counter. It is apart from the hook so that tests can run it.
#pragma once

#include <linux/types.h>

// Time further back than this is given up, since the present rate says little about it.
#define CPC_MAX_OWED_NS 1000000000ULL
// A slice stands for at most this many times its own length, or a few counts would be blown up.
#define CPC_MAX_SCALE 16

// The estimate for a slice that gained `gain` in `running_ns` on the counter. It makes up for `*owed_ns`
// at that rate. What a slice cannot make up for stays owed, so the estimate does not depend on how
// often the counter is read, and never takes anything back.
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
