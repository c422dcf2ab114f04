/* Binding the caller, a CPU and another process. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

TEST(counts_start_at_the_preset_on_every_bind) {
    cpc_set_t* set = fault_set(UINT64_MAX - 499);
    for (int round = 0; round < 2; ++round) {
        touch_pages(1000);
        CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
        touch_pages(1500);
        CHECK_FAULTS(count_of(set, 0), 1000);
        CHECK(strcmp(cpc_set_source(cpc, set), getenv("CPC_SOURCE")) == 0);
        CHECK(cpc_unbind(cpc, set) == 0);
    }
}

TEST(an_unbound_set_cannot_be_used) {
    cpc_set_t* set = fault_set(0);
    cpc_buf_t* buf = cpc_buf_create(cpc, set);
    for (int round = 0; round < 2; ++round) {
        FAILS(cpc_set_sample(cpc, set, buf), EINVAL, NO_SUBCODE);
        FAILS(cpc_set_restart(cpc, set), EINVAL, NO_SUBCODE);
        FAILS(cpc_unbind(cpc, set), EINVAL, NO_SUBCODE);
        FAILS(cpc_request_preset(cpc, 0, 0), EINVAL, NO_SUBCODE);
        FAILS(cpc_enable(cpc), EINVAL, NO_SUBCODE);
        FAILS(cpc_disable(cpc), EINVAL, NO_SUBCODE);
        REPORTS(CHECK(cpc_set_source(cpc, set) == NULL), EINVAL, NO_SUBCODE);
        CHECK(cpc_bind_curlwp(cpc, set, 0) == 0 && cpc_unbind(cpc, set) == 0);
    }
}

TEST(a_bind_refuses_an_empty_set_and_unknown_flags) {
    FAILS(cpc_bind_curlwp(cpc, cpc_set_create(cpc), 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_curlwp(cpc, NULL, 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_curlwp(cpc, fault_set(0), 2), EINVAL, NO_SUBCODE);
    setenv("CPC_SOURCE", "guess", 1);
    FAILS(cpc_bind_curlwp(cpc, fault_set(0), 0), EINVAL, NO_SUBCODE);
    CHECK(strstr(last_message(), "CPC_SOURCE is \"guess\"") != NULL);
}

TEST(a_bound_set_takes_no_request_and_no_older_buffer) {
    cpc_set_t* set = bound_fault_set(0, 0);
    cpc_buf_t* older = cpc_buf_create(cpc, set);
    FAILS(cpc_set_add_request(cpc, set, "cpu-time", 0, BOTH_MODES, 0, NULL), EINVAL, NO_SUBCODE);
    CHECK(cpc_unbind(cpc, set) == 0);
    CHECK(cpc_set_add_request(cpc, set, "cpu-time", 0, BOTH_MODES, 0, NULL) == 1);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
    FAILS(cpc_set_sample(cpc, set, older), EINVAL, NO_SUBCODE);
    FAILS(cpc_set_sample(cpc, set, NULL), EINVAL, NO_SUBCODE);
}

TEST(binding_another_set_replaces_the_first) {
    cpc_set_t* first = bound_fault_set(0, 0);
    touch_pages(1000);
    cpc_set_t* second = bound_fault_set(5000, 0);
    CHECK_FAULTS(count_of(second, 0), 5000);
    FAILS(cpc_unbind(cpc, first), EINVAL, NO_SUBCODE);
    CHECK(cpc_set_destroy(cpc, second) == 0);
    FAILS(cpc_disable(cpc), EINVAL, NO_SUBCODE);
}

TEST(a_disabled_set_stands_still) {
    cpc_set_t* set = bound_fault_set(0, 0);
    FAILS(cpc_enable(cpc), EINVAL, NO_SUBCODE);
    touch_pages(500);
    CHECK(cpc_disable(cpc) == 0);
    FAILS(cpc_disable(cpc), EINVAL, NO_SUBCODE);
    const uint64_t stopped_at = count_of(set, 0);
    touch_pages(2000);
    CHECK(count_of(set, 0) == stopped_at && cpc_enable(cpc) == 0);
    touch_pages(500);
    CHECK_FAULTS(count_of(set, 0), 1000);
}

TEST(a_disabled_clock_stands_still) {
    cpc_set_t* set = cpc_set_create(cpc);
    CHECK(cpc_set_add_request(cpc, set, "cpu-time", 0, BOTH_MODES, 0, NULL) == 0);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0 && count_of(set, 0) > 0 && cpc_disable(cpc) == 0);
    const uint64_t stopped_at = count_of(set, 0);
    spin(20000000);
    const uint64_t start = clock_ns(CLOCK_MONOTONIC);
    CHECK(count_of(set, 0) == stopped_at && cpc_enable(cpc) == 0);
    spin(2000000);
    const uint64_t gain = count_of(set, 0) - stopped_at;
    CHECK(gain > 1500000 && gain < clock_ns(CLOCK_MONOTONIC) - start + 100000);
}

TEST(a_new_preset_takes_effect_at_the_restart) {
    cpc_set_t* set = bound_fault_set(100000, 0);
    FAILS(cpc_request_preset(cpc, 1, 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_request_preset(cpc, -1, 0), EINVAL, NO_SUBCODE);
    CHECK(cpc_request_preset(cpc, 0, 7000) == 0);
    touch_pages(1000);
    CHECK_FAULTS(count_of(set, 0), 101000);
    CHECK(cpc_set_restart(cpc, set) == 0);
    touch_pages(1000);
    CHECK_FAULTS(count_of(set, 0), 8000);

    CHECK(cpc_disable(cpc) == 0 && cpc_set_restart(cpc, set) == 0);
    touch_pages(1000);
    CHECK(count_of(set, 0) == 7000);
}

TEST(bind_cpu_refuses_what_is_no_cpu) {
    FAILS(cpc_bind_cpu(cpc, -1, fault_set(0), 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_cpu(cpc, 100000, fault_set(0), 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_cpu(cpc, 0, fault_set(0), CPC_BIND_LWP_INHERIT), EINVAL, NO_SUBCODE);
}

TEST(a_cpu_counts_beside_the_thread_and_pins_it_meanwhile) {
    cpu_set_t before, now;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0);
    const int cpu = sched_getcpu();
    cpc_set_t* own = bound_fault_set(0, 0);
    cpc_set_t* whole = fault_set(0);
    FAILS(cpc_bind_cpu(cpc, cpu, own, 0), EINVAL, NO_SUBCODE);
    unsetenv("CPC_SOURCE");
    if (cpc_bind_cpu(cpc, cpu, whole, 0) != 0) {
        CHECK(errno == EACCES && geteuid() != 0);
    } else {
        CHECK(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_COUNT(&now) == 1 && CPU_ISSET(cpu, &now));
        FAILS(cpc_bind_curlwp(cpc, whole, 0), EINVAL, NO_SUBCODE);
        const uint64_t earlier = count_of(own, 0);
        touch_pages(1000);
        CHECK_FAULTS(count_of(own, 0) - earlier, 1000);
        CHECK(count_of(whole, 0) >= 1000 && cpc_unbind(cpc, whole) == 0);
    }
    CHECK(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &before));
}

static char captured_error[256];

static void keep_captured_error(const char* function, const char* format, va_list arguments) {
    CHECK(strcmp(function, "pctx_capture") == 0);
    vsnprintf(captured_error, sizeof captured_error, format, arguments);
}

TEST(capture_needs_a_process) {
    CHECK(pctx_capture(0, NULL, 0, keep_captured_error) == NULL && errno == ESRCH &&
          captured_error[0] == '\0');
    CHECK(pctx_capture(INT32_MAX, NULL, 1, keep_captured_error) == NULL && errno == ESRCH);
    CHECK(strstr(captured_error, "process 2147483647") != NULL);
    pctx_release(NULL);
}

TEST(a_captured_thread_is_counted_and_the_caller_is_not) {
    int down[2], up[2];
    char byte = 0;
    CHECK(pipe(down) == 0 && pipe(up) == 0);
    const pid_t child = fork();
    if (child == 0) {
        close(down[1]);
        while (write(up[1], "", 1) == 1 && read(down[0], &byte, 1) == 1) {
            touch_pages(1000);
        }
        _exit(0);
    }
    CHECK(read(up[0], &byte, 1) == 1);
    pctx_t* process = pctx_capture(child, NULL, 1, NULL);
    cpc_set_t* set = fault_set(0);
    FAILS(cpc_bind_pctx(cpc, process, getpid(), set, 0), ESRCH, NO_SUBCODE);
    FAILS(cpc_bind_pctx(cpc, process, child, set, 1), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_pctx(cpc, NULL, child, set, 0), EINVAL, NO_SUBCODE);
    CHECK(cpc_bind_pctx(cpc, process, child, set, 0) == 0);
    /* Sets take turns on a thread, as in `cputrack -c A -c B`. */
    cpc_set_t* other = fault_set(0);
    CHECK(cpc_bind_pctx(cpc, process, child, other, 0) == 0);
    FAILS(cpc_unbind(cpc, set), EINVAL, NO_SUBCODE);
    CHECK(cpc_bind_pctx(cpc, process, child, set, 0) == 0 && cpc_bind_pctx(cpc, process, child, set, 0) == 0);
    FAILS(cpc_unbind(cpc, other), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_curlwp(cpc, set, 0), EINVAL, NO_SUBCODE);

    touch_pages(3000);
    for (int round = 0; round < 2; ++round) {
        CHECK(write(down[1], "", 1) == 1 && read(up[0], &byte, 1) == 1);
        CHECK_FAULTS(count_of(set, 0), 1000);
        CHECK(cpc_set_restart(cpc, set) == 0);
    }
    close(down[1]);
    reap(child);
    FAILS(cpc_bind_pctx(cpc, process, child, fault_set(0), 0), ESRCH, NO_SUBCODE);
    pctx_release(process);
    CHECK(cpc_unbind(cpc, set) == 0);
}
