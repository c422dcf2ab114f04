#include <stdlib.h>
#include <unistd.h>

#include "check.h"

static cpc_set_t* set;
static cpc_buf_t* at_overflow;
static volatile int overflows;
static volatile bool restarts;

static void on_overflow(int number, siginfo_t* info, void* context) {
    (void)context;
    CHECK(number == SIGEMT && info->si_code == EMT_CPCOVF);
    CHECK(cpc_set_sample(cpc, set, at_overflow) == 0);
    CHECK(!restarts || cpc_set_restart(cpc, set) == 0);
    ++overflows;
}

/* Request 0 only counts. Request 1 overflows. */
static void bind_with_period(uint64_t period) {
    const struct sigaction action = {.sa_sigaction = on_overflow, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGEMT, &action, NULL) == 0);
    unsetenv("CPC_SOURCE");
    set = fault_set(0);
    CHECK(cpc_set_add_request(cpc, set, "page-faults", UINT64_MAX - (period - 1),
                              CPC_COUNT_USER | CPC_OVF_NOTIFY_EMT, 0, NULL) == 1);
    at_overflow = cpc_buf_create(cpc, set);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
}

TEST(an_overflow_freezes_the_whole_set_until_a_restart) {
    bind_with_period(1000);
    for (int round = 1; round <= 2; ++round) {
        touch_pages(3000);
        CHECK(overflows == round && count_in(at_overflow, 1) == 0);
        /* The kernel may stop the group before or after the other request has seen that fault. */
        CHECK(count_of(set, 0) >= 999 && count_of(set, 0) <= 1000 && count_of(set, 1) == 0);
        CHECK(cpc_disable(cpc) == 0 && cpc_enable(cpc) == 0);
        touch_pages(1500);
        CHECK(overflows == round && count_of(set, 1) == 0 && cpc_set_restart(cpc, set) == 0);
    }
}

TEST(a_restart_puts_off_the_overflow) {
    bind_with_period(1000);
    for (int round = 0; round < 5; ++round) {
        touch_pages(500);
        CHECK(cpc_set_restart(cpc, set) == 0);
    }
    CHECK(overflows == 0);
    touch_pages(3000);
    CHECK(overflows == 1 && count_of(set, 1) == 0);
}

TEST(a_handler_that_restarts_gets_one_signal_for_each_period) {
    restarts = true;
    bind_with_period(2000);
    touch_pages(6100);
    CHECK(overflows == 3);
    CHECK(cpc_request_preset(cpc, 1, UINT64_MAX - 999) == 0 && cpc_set_restart(cpc, set) == 0);
    touch_pages(4100);
    CHECK(overflows == 7 && cpc_unbind(cpc, set) == 0);
    touch_pages(2000);
    CHECK(overflows == 7);
}

TEST(a_forked_child_neither_gets_nor_stops_its_parents_overflows) {
    bind_with_period(2000);
    const pid_t child = fork();
    if (child == 0) {
        touch_pages(3000);
        _exit(overflows + cpc_close(cpc));
    }
    reap(child);
    CHECK(overflows == 0);
    touch_pages(2000);
    CHECK(overflows == 1);
}
