// Updates the thread pages, from which threads read their own time. schema/thread_page.h has their layout.
//
// A mapped thread's entry belongs to one record. So the mapping ends when the thread changes its user or runs
// a set-uid program, and the daemon decides afresh who may see the next record. The hook never reads a page.
#pragma once

#include "../../schema/thread_page.h"
#include "table.h"

const volatile __u32 tsc_event = CPC_MAX_EVENTS;

struct cpc_mapped_threads mapped_threads;

// By slot: the CPC_PLACE of a mapped thread's entry, or 0. Two slots to an element.
MAPPED_ARRAY(places, __u32[2]);

struct page_map {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct cpc_page));
};

// A map for each page, since whoever has a map's descriptor can read all of it.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, CPC_MAX_PAGES);
    __uint(key_size, sizeof(__u32));
    __array(values, struct page_map);
} pages SEC(".maps");

static __always_inline int may_be_mapped(struct task_struct* task) {
    return mapped_threads.count != 0 && mapped_threads.filter[(__u32)task->pid % CPC_FILTER_SIZE] != 0;
}

static __always_inline struct cpc_page* page_at(__u32 index) {
    const __u32 zero = 0;
    void* map = bpf_map_lookup_elem(&pages, &index);
    return map != 0 ? bpf_map_lookup_elem(map, &zero) : 0;
}

static __always_inline struct cpc_page_thread* entry_of(__u32 slot) {
    const __u32 index = slot / 2;
    volatile __u32* pair = bpf_map_lookup_elem(&places, &index);
    if (pair == 0) {
        return 0;
    }
    const __u32 place = slot % 2 == 0 ? pair[0] : pair[1];
    struct cpc_page* page = place != 0 ? page_at(CPC_PLACE_PAGE(place)) : 0;
    if (page == 0) {
        return 0;
    }
    // Without the barrier the compiler adds to the pointer before testing it, which older verifiers refuse.
    barrier_var(page);
    __u64 entry = CPC_PLACE_ENTRY(place);
    barrier_var(entry);
    if (entry >= CPC_PAGE_THREADS) {
        return 0;
    }
    barrier_var(entry);
    return &page->threads[entry];
}

// Marks a thread's entry invalid. Call it before booking the slice, which may move the thread to another
// record. `withdraw`, `check_tsc` and `publish` are global so that each is verified once.
__noinline int withdraw(__u32 slot) {
    struct cpc_page_thread* entry = entry_of(slot);
    if (entry != 0) {
        entry->since_ns = 0;
        // The entry may go to another thread, whose CPU need not write the fields in order.
        entry->thread_id = 0;
    }
    return 0;
}

// Notes in the entry if tsc is not counting. It runs at both ends of a slice, as tsc may stop in between.
__noinline int check_tsc(__u32 slot) {
    const struct cpc_cpu* cpu = this_cpu();
    if (tsc_event < CPC_MAX_EVENTS && cpu != 0 && (cpu->active >> tsc_event & 1) == 0) {
        struct cpc_page_thread* entry = entry_of(slot);
        if (entry != 0) {
            entry->tsc_missed_ns = cpu->last_ns;
        }
    }
    return 0;
}

// Fills the entry of a thread whose slice begins on this CPU.
__noinline int publish(__u32 slot) {
    struct cpc_page_thread* entry = entry_of(slot);
    struct cpc_record* record = record_in(slot);
    struct cpc_cpu* cpu = this_cpu();
    if (entry == 0 || record == 0 || cpu == 0 || record->identity.incomplete) {
        return 0;
    }
    const __u64* even = set_of(record, 0) + 1;
    const __u64* odd = set_of(record, 1) + 1;
    entry->thread_id = record->identity.thread;
    entry->part = CPC_PART(record->sequence, record->identity.gaps);
    entry->cpu_time_ns = even[CPC_CPU_TIME] + odd[CPC_CPU_TIME];
    const __u64 event = tsc_event;
    if (event < CPC_MAX_EVENTS) {
        entry->tsc = even[CPC_FIRST_EVENT + event] + odd[CPC_FIRST_EVENT + event];
        entry->rate_ticks = cpu->sums.total[CPC_FIRST_EVENT + event];
        entry->rate_ns = cpu->sums.total[CPC_CPU_TIME] - cpu->sums.missed_ns[event];
    }
    check_tsc(slot);
    entry->since_ns = cpu->last_ns;
    return 0;
}

// Never attached: marks a page as no longer updated. The daemon itself cannot write to a page.
SEC("raw_tp")
int cpc_end_page(struct bpf_raw_tracepoint_args* context) {
    struct cpc_page* page = page_at(context->args[0]);
    if (page != 0) {
        page->ended = 1;
    }
    return 0;
}

// Never attached: finds where a slot's thread is running. The kernel clears `on_cpu` with a release, after
// the hook has booked the slice.
SEC("raw_tp")
int cpc_locate(struct bpf_raw_tracepoint_args* context) {
    const struct cpc_record* record = record_in(context->args[0]);
    if (record == 0) {
        return 0;
    }
    struct task_struct* task = (void*)record->identity.task;
    mapped_threads.located_tid = BPF_CORE_READ(task, pid);
    mapped_threads.located_cpu = CPC_NO_CPU;
    if (bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0) {
        struct task_struct___before_5_16* old = (void*)task;
        mapped_threads.located_cpu =
            bpf_core_field_exists(old->cpu) ? BPF_CORE_READ(old, cpu) : BPF_CORE_READ(task, thread_info.cpu);
    }
    return 0;
}
