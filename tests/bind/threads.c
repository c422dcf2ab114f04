/* Inheritance, a thread's exit, and fork. */
#include <sched.h>
#include <threads.h>
#include <unistd.h>

#include "check.h"

static cpc_set_t* set;

static void* find_no_set(void* unused) {
    FAILS(cpc_set_sample(cpc, set, cpc_buf_create(cpc, set)), EINVAL, NO_SUBCODE);
    FAILS(cpc_disable(cpc), EINVAL, NO_SUBCODE);
    touch_pages(1000);
    return unused;
}

TEST(a_new_thread_has_no_set_unless_it_inherits) {
    set = bound_fault_set(0, 0);
    join_thread(start_thread(find_no_set, NULL));
    CHECK_FAULTS(count_of(set, 0), 0);
}

static void* count_own_pages(void* generations) {
    const intptr_t left = (intptr_t)generations;
    touch_pages(500 * left);
    if (left > 1) {
        join_thread(start_thread(count_own_pages, (void*)(left - 1)));
    }
    CHECK_FAULTS(count_of(set, 0), 10000 + 500 * left);
    return NULL;
}

TEST(each_descendant_counts_for_itself_from_the_preset) {
    set = bound_fault_set(10000, CPC_BIND_LWP_INHERIT);
    touch_pages(700);
    join_thread(start_thread(count_own_pages, (void*)3));
    CHECK_FAULTS(count_of(set, 0), 10700);
}

/* GCC 12's sanitizer does not know of these threads. */
#ifndef __SANITIZE_ADDRESS__
static int count_in_a_c11_thread(void* generations) {
    count_own_pages(generations);
    return 42;
}

TEST(a_c11_thread_inherits_too) {
    set = bound_fault_set(10000, CPC_BIND_LWP_INHERIT);
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, count_in_a_c11_thread, (void*)1) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 42);
}
#endif

static void* bind_and_exit(void* unused) {
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
    pthread_exit(unused);
}

TEST(a_thread_that_exits_gives_its_counters_back) {
    set = fault_set(0);
    join_thread(start_thread(bind_and_exit, NULL));
    const int descriptors = open_descriptors();
    for (int i = 0; i < 50; ++i) {
        join_thread(start_thread(bind_and_exit, NULL));
    }
    CHECK(open_descriptors() == descriptors);
    FAILS(cpc_unbind(cpc, set), EINVAL, NO_SUBCODE);
}

static int sampling;

static void* sample_until_unbound(void* unused) {
    cpc_buf_t* buf = cpc_buf_create(cpc, set);
    CHECK(cpc_set_sample(cpc, set, buf) == 0);
    __atomic_add_fetch(&sampling, 1, __ATOMIC_SEQ_CST);
    while (cpc_set_sample(cpc, set, buf) == 0) {
    }
    CHECK(errno == EINVAL);
    return unused;
}

TEST(unbinding_takes_the_set_from_threads_that_are_sampling_it) {
    set = cpc_set_create(cpc);
    CHECK(cpc_set_add_request(cpc, set, "cpu-time", 0, BOTH_MODES, 0, NULL) == 0);
    for (int round = 1; round <= 20; ++round) {
        CHECK(cpc_bind_curlwp(cpc, set, CPC_BIND_LWP_INHERIT) == 0);
        const pthread_t first = start_thread(sample_until_unbound, NULL);
        const pthread_t second = start_thread(sample_until_unbound, NULL);
        while (__atomic_load_n(&sampling, __ATOMIC_SEQ_CST) < 2 * round) {
            usleep(100);
        }
        CHECK(cpc_unbind(cpc, set) == 0);
        join_thread(first);
        join_thread(second);
    }
}

TEST(a_forked_child_starts_unbound_and_leaves_its_parent_counting) {
    const int descriptors = open_descriptors();
    set = bound_fault_set(0, CPC_BIND_LWP_INHERIT);
    const pid_t child = fork();
    if (child == 0) {
        CHECK(open_descriptors() == descriptors);
        find_no_set(NULL);
        FAILS(cpc_unbind(cpc, set), EINVAL, NO_SUBCODE);
        CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
        touch_pages(2000);
        CHECK_FAULTS(count_of(set, 0), 2000);
        _exit(cpc_close(cpc));
    }
    reap(child);
    touch_pages(1000);
    CHECK_FAULTS(count_of(set, 0), 1000);
}

static volatile bool reached_the_end;

static void* work_while_cancelled(void* unused) {
    pthread_cancel(pthread_self());
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
    touch_pages(1000);
    CHECK_FAULTS(count_of(set, 0), 1000);
    CHECK(cpc_disable(cpc) == 0 && cpc_enable(cpc) == 0 && cpc_set_restart(cpc, set) == 0);
    pctx_release(pctx_capture(getpid(), NULL, 1, NULL));
    reached_the_end = true;
    return unused;
}

static void* wait_to_be_cancelled(void* unused) {
    pause();
    return unused;
}

TEST(a_thread_is_never_cancelled_inside_the_library) {
    set = bound_fault_set(0, CPC_BIND_LWP_INHERIT);
    const int descriptors = open_descriptors();
    join_thread(start_thread(work_while_cancelled, NULL));
    CHECK(reached_the_end);
    for (int i = 0; i < 20; ++i) {
        const pthread_t thread = start_thread(wait_to_be_cancelled, NULL);
        void* result = NULL;
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 &&
              result == PTHREAD_CANCELED);
    }
    CHECK(open_descriptors() == descriptors);
}
