// The memory that the hook and the collector share. Both map it, so reading it takes no system call.
//
// Each thread has a record in a table of slots. A slice is a thread's run from one switch to the next. The
// hook books each slice to one of the record's two sets of totals, chosen by the parity of its CPU's epoch.
// To take a cut, the collector runs the flush on every CPU, which books the running slice and starts the next
// epoch there. From then on no CPU writes to the old epoch's set, and the flush's interrupt has ordered all
// earlier writes before the collector's reads.
#pragma once

#include <linux/types.h>

#include "wait_records.h"

// Raise CPC_FORMAT with any change to these types, to the maps, or to their meaning. A daemon cannot take
// over pinned maps of another format, so such an upgrade leaves a gap in history.
#define CPC_FORMAT 6
#define CPC_FORMAT_BUILTINS 7  // how many built-in quantities a record of this format has

#define CPC_MAX_EVENTS 8
#define CPC_MAX_SIBLINGS 7
#define CPC_NO_CPU 0xffffffffU
#define CPC_CAST_PLACEHOLDER 0xca57  // the number of no helper; see steal.h
#define CPC_MOST_RELEASED 64         // slots that one call frees

// The built-in quantities of libcpc/model/quantities.hpp, then the events in use, then the charged columns.
enum cpc_column {
    CPC_CPU_TIME,
    CPC_SWITCHES,
    CPC_MIGRATIONS,
    CPC_WAIT_TIME,
    CPC_INTERRUPT_TIME,
    CPC_STEAL_TIME,
    CPC_SYSTEM_TIME,
    CPC_FIRST_EVENT,
    CPC_MAX_RAW_COLUMNS = CPC_FIRST_EVENT + CPC_MAX_EVENTS,
    CPC_MAX_COLUMNS = CPC_MAX_RAW_COLUMNS + 1 + CPC_MAX_EVENTS,
};

// Each hierarchy numbers its cgroups by itself, so those of v1 get this bit. All roots have the id 1.
#define CPC_CGROUP_V1 (1ULL << 62)
#define CPC_CGROUP_ROOT 1

// A cgroup may be freed at any time. The id tells whether the address still holds it.
struct cpc_cgroup_ref {
    __u64 id, address;
};

// How many cgroups a record refers to: its own, then its nearest ancestors in case that one's name is lost.
#define CPC_LINEAGE 3

struct cpc_identity {
    __u64 thread, process, parent;
    __u64 started_boot_ns;
    __u64 task;      // the address of its task_struct
    __u32 tid, pid;  // in the daemon's pid namespace
    __u32 local_namespace, local_tid, local_pid;
    __u8 leader;
    __u8 secure_exec;  // the program is set-uid, set-gid or has file capabilities
    __u8 from_birth;   // the thread's first record was opened by its fork
    __u8 incomplete;   // the table was once too full for the thread's next record
    __u32 gaps;        // slices of the thread's that were not counted whole
};

// How much of the kernel's own sums for a thread has been booked.
struct cpc_booked {
    __u64 guest_ns, faults;
    __u64 wait_ns, system_ns;
};

// A thread as its last slice ended.
struct cpc_departure {
    __u64 at_ns;
    __u64 migrations;
    __u64 queue, throttled_ns;  // the address of its cfs_rq, and that one's sum
};

// One thread under one charge key. A change of user or cgroup closes the record and opens the next, so that
// earlier counts never move.
//
// The spare slots, which follow those of the threads, take the slices of threads that find the table full. A
// record there has no identity. It sums one charge key on one CPU in one epoch, so it is closed from the
// start.
struct cpc_record {
    __u64 opened_epoch;   // 0 in a free slot
    __u64 closed_epoch;   // 0 while open; no set is written in a later epoch
    __u64 ended_boot_ns;  // 0 unless the thread has exited
    struct cpc_identity identity;
    struct cpc_cgroup_ref lineage[CPC_LINEAGE];
    __u64 partial_epoch;   // the last in which a part of the thread's work was left out of some events
    __u64 partial_events;  // a bit for each of those
    // A switch touches only what follows.
    struct cpc_booked booked;
    struct cpc_departure departure;
    __u64 waiter;    // stands for the process and the charge key
    __u64 open_for;  // the task's address, from its first switch until the record is closed
    __u32 sequence;  // of this record among its thread's
    __u32 cpu;
    struct cpc_charge_key charge_key;
    __u64 name[2];
    // Two sets follow. Each is the epoch of its last write, then a total for each column in use.
};

#define CPC_SET_WORDS(columns) (1 + (columns))
#define CPC_RECORD_BYTES(columns) (sizeof(struct cpc_record) + 2 * sizeof(__u64) * CPC_SET_WORDS(columns))

// Tells the collector which slots to read: one for each slot, with a flag for each parity.
struct cpc_changed {
    __u8 in_set[2];
};

struct cpc_counter {
    __u64 value, enabled_ns, running_ns;  // as last read
    __u64 owed_ns;                        // time off the counter that scaling has yet to make up for
};

struct cpc_core_sums {
    __u64 total[CPC_MAX_COLUMNS];
    __u64 idle[CPC_MAX_COLUMNS];
    __u64 unattributed[CPC_MAX_COLUMNS];
    __u64 estimated_ns[CPC_MAX_EVENTS];
    __u64 missed_ns[CPC_MAX_EVENTS];
    __u64 guest_ns;  // inside virtual machines, where hardware events do not count
};

// See interrupts.h.
struct cpc_interrupts {
    __u32 depth;
    __u16 in_thread;  // the running task is one of the kernel's threads for softirqs
    __u16 timing;     // the softirq that is running is being timed
    __u64 since_ns;   // 0 outside an interrupt
    __u64 total_ns, booked_ns;
    __u8 raised_by[16];  // for each pending softirq
};

// The task that was last seen to come onto a CPU, and its sums at that time. See unseen.h.
struct cpc_expected {
    __u64 task, switches, migrations, runtime_ns, wait_ns;
};

struct cpc_cpu {
    __u64 generation;  // of the programs that count here; during a restart there are two
    __u64 counting;    // set by a flush; cleared by the collector while the CPU is offline
    struct cpc_interrupts interrupts;
    __u64 epoch;
    __u64 last_ns;  // when the running slice began
    struct cpc_expected expected;
    __u64 steal_address, steal_booked_ns;  // see steal.h
    __u32 active;                          // a bit for each event whose last reading is a valid baseline
    __u32 wanted;    // written by the collector: the events that the next flush activates
    __u64 tsc_rate;  // written by the collector: ticks for each nanosecond, with 32 binary places
    struct cpc_counter counters[CPC_MAX_EVENTS];
    // The slice that is being booked, and the part of it that an unseen switch has left without an owner.
    __u64 gains[CPC_MAX_COLUMNS];
    __u64 unknown_gains[CPC_MAX_COLUMNS];
    struct cpc_wait_set wait_sets[2];
    struct cpc_core_sums sums;
    struct cpc_core_sums at_cut;
    __u64 timed_ns, timed_switches;  // the hook's own cost, over the switches that it timed
    __u64 run_queue;                 // the address of the kernel's
    __u64 clock_offset_ns;           // from the scheduler's clock to the hook's
    __u64 unseen_switches;
    __u32 jumped;  // a bit for each event that was given up for an impossible gain
    // For the charged columns. The collector writes the weight and the siblings.
    __u32 weight;
    __u32 sibling_count;
    __u32 siblings[CPC_MAX_SIBLINGS];
    __u64 sibling_busy_ns[CPC_MAX_SIBLINGS];  // when the running slice began
    __u64 busy;                               // for the siblings to read; see sharing.h
    // The collector's own state, stored here so that it survives a restart.
    __u64 absent_ns[CPC_FIRST_EVENT];
    __u64 miscounted_ns[CPC_MAX_EVENTS];
    __u8 placements[CPC_MAX_EVENTS];
    __u8 paused;
} __attribute__((aligned(64)));

// What the hook must know of its events. Each field has a bit for each event.
struct cpc_event_kinds {
    __u32 hardware;   // takes a counter, so it may be multiplexed, and stops inside virtual machines
    __u32 timelike;   // counts time or cycles, so it has a charged column
    __u32 user_only;  // does not count in kernel mode, and so not in interrupts
    __u32 faults;     // counts page faults, which the kernel sums for each thread too
    __u32 steady;     // an invariant TSC, which is worked out from the slice's time and not read
};

// Fixed when counting begins from zero.
struct cpc_plan {
    __u32 format;
    __u32 cpus, slots, spare_slots;
    __u32 event_count;  // events that the hook counts
    struct cpc_event_kinds kinds;
    __u32 charged_count;  // charged columns, cpu-time's included
    __u32 uneven_cores;   // there are SMT siblings or core weights
    __u32 pid_namespace;  // the daemon's; 0 for the initial one
    __u64 id;
    __u64 options_digest;
    struct {
        char name[200];
        char absent[200];
    } events[CPC_MAX_EVENTS];
};

struct cpc_control {
    struct cpc_plan plan;
    __s64 origin_wall_ns, origin_boot_ns;
    __s64 origin_rollup;              // the database's last rollup when counting began
    __u64 committed_epoch;            // all epochs up to this one are on disk
    __u64 released[CPC_MAX_COLUMNS];  // the sum of every record that has been freed
    __u64 closed;                     // how many records have been closed
    __u64 ring_at;                    // written by the collector: ring the doorbell when `closed` gets here
    __u64 removals;                   // how many removals of cgroups have been logged
    __u64 removals_unlogged;          // how many have found the log full
    __u64 ring_at_removal;            // as `ring_at`, for `removals`
};

#define CPC_MAX_PAGES 4096
#define CPC_FILTER_SIZE 16384

#define CPC_PLACE(page, entry) ((page) << 8 | ((entry) + 1))
#define CPC_PLACE_PAGE(place) ((place) >> 8)
#define CPC_PLACE_ENTRY(place) (((place)&0xff) - 1)
#define CPC_PART(sequence, gaps) ((__u64)((gaps)&0x7fffffff) << 32 | (sequence))

// The threads that have an entry in a thread page. This state is not pinned, so it ends with its daemon.
struct cpc_mapped_threads {
    __u32 count;
    __u32 filter[CPC_FILTER_SIZE];  // mapped threads for each remainder of the kernel's tid
    // cpc_locate's answer; the tid is the kernel's. Far from `count`, which every CPU reads at each switch.
    __u32 located_tid, located_cpu;
} __attribute__((aligned(64)));

#define CPC_REMOVAL_LOG 65536

struct cpc_cgroup {
    __u64 id;
    struct cpc_cgroup_ref parent;  // zeros for the root
    __u64 threaded;
    char name[256];
};
