// The read-only memory that MapThread gives a process. docs/protocol.md says how to read it.
#pragma once

#include <linux/types.h>

#define CPC_PAGE_THREADS 63

// The hook writes an entry only on the thread's own CPU, while the thread is switched out or interrupted. So
// to the thread a change looks like the work of a signal handler, and `since_ns` serves as a sequence count.
struct cpc_page_thread {
    __u64 since_ns;          // when the running slice began, by CLOCK_MONOTONIC; 0: the rest must not be used
    __u64 thread_id, part;   // as MapThread gave them, or the entry is now another's
    __u64 cpu_time_ns, tsc;  // up to `since_ns`, less the base that MapThread gives
    __u64 tsc_missed_ns;     // when the thread was last seen to run with tsc not counted
    __u64 rate_ticks, rate_ns;  // their ratio is the TSC's frequency
};

struct cpc_page {
    __u64 ended;  // once set, the page is no longer updated
    __u64 reserved[7];
    struct cpc_page_thread threads[CPC_PAGE_THREADS];
};
